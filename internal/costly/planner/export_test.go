package planner

func (r *Record) Estimates() (pass, cost float32) { return r.load().passRate(), r.load().cost }
