package planner

type adaptive struct{ greedy }
