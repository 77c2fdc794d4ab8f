package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

const defaultWorkloads = "routing,topics,searches,boxes,tangled,vague,words,infix"

type settings struct {
	plans []plan
	sizes []int // empty for the standard ones
	peers []peer

	events, rounds, hotPatterns int
	round, budget, churn        time.Duration
	seed                        uint64

	load, structures      bool
	directory, cpuProfile string
}

func parseSettings(arguments []string, usage io.Writer) (settings, error) {
	var s settings
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	workloads := flags.String("workloads", defaultWorkloads, "all, none, or some of "+listed(plans))
	sizes := flags.String("sizes", "", "numbers of subscriptions (default 10000, 100000 and 1000000, up to the size of a workload's targets)")
	chosenPeers := flags.String("peers", "all", "all, none, or some of "+listed(peers))
	flags.IntVar(&s.events, "events", 20_000, "distinct events to cycle through")
	flags.IntVar(&s.rounds, "rounds", 7, "rounds that each median is taken from")
	flags.DurationVar(&s.round, "round", 200*time.Millisecond, "length of one matcher's round")
	flags.DurationVar(&s.budget, "budget", 20*time.Second, "a peer that needs longer to subscribe is left out")
	flags.BoolVar(&s.load, "load", true, "at the largest size, also measure two cores and replacing subscriptions")
	flags.DurationVar(&s.churn, "churn", 5*time.Second, "how long to measure while subscriptions are replaced")
	flags.BoolVar(&s.structures, "structures", false, "compare topic structures, and hot topics with NATS's Sublist (default true without -workloads)")
	flags.IntVar(&s.hotPatterns, "hot-patterns", hotTargetPatterns, "patterns in the comparison on hot topics")
	flags.Uint64Var(&s.seed, "seed", 1, "seed of the subscriptions and events")
	flags.StringVar(&s.directory, "out", "out", "`directory` for the JSON and the plots")
	flags.StringVar(&s.cpuProfile, "cpuprofile", "", "write a CPU profile, labelled by phase, to this `file`")
	if err := flags.Parse(arguments); err != nil {
		return s, err
	}
	if flags.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q: name workloads with -workloads", flags.Arg(0))
	}
	if min(s.events, s.rounds, s.hotPatterns) < 1 || min(s.round, s.budget, s.churn) <= 0 {
		return s, errors.New("-events, -rounds, -hot-patterns, -round, -budget and -churn must be above 0")
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	if !given["structures"] {
		s.structures = !given["workloads"]
	}
	var planErr, peerErr, sizeErr error
	s.plans, planErr = choose("workload", *workloads, plans)
	s.peers, peerErr = choose("peer", *chosenPeers, peers)
	s.sizes, sizeErr = parseSizes(*sizes)
	return s, errors.Join(planErr, peerErr, sizeErr)
}

func (s settings) sizesFor(p plan) []int {
	if len(s.sizes) > 0 {
		return s.sizes
	}
	return slices.DeleteFunc([]int{10_000, 100_000, million}, func(size int) bool { return size > p.size })
}

func parseSizes(list string) ([]int, error) {
	var sizes []int
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return nil, fmt.Errorf("a size is a whole number above 0, not %q", text)
		}
		sizes = append(sizes, size)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes), nil
}

func choose[T fmt.Stringer](kind, list string, choices []T) ([]T, error) {
	switch list {
	case "all":
		return choices, nil
	case "none":
		return nil, nil
	}
	var chosen []T
	for name := range strings.SplitSeq(list, ",") {
		at := slices.IndexFunc(choices, func(choice T) bool { return choice.String() == name })
		if at < 0 {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", kind, name, listed(choices))
		}
		chosen = append(chosen, choices[at])
	}
	return chosen, nil
}

func listed[T fmt.Stringer](choices []T) string {
	return joined(choices, ",", T.String)
}

func joined[T any](items []T, separator string, spell func(T) string) string {
	var text strings.Builder
	for i, item := range items {
		if i > 0 {
			text.WriteString(separator)
		}
		text.WriteString(spell(item))
	}
	return text.String()
}
