// Bench measures hark beside other matchers, checks that they all agree, and sets each of hark's
// speed targets beside its figure. From the repository's root:
//
//	go run -C bench .
//	go run -C bench . -workloads searches -sizes 1000000 -peers none -load=false -round 1s -cpuprofile cpu.prof
//
// It prints tables, and writes results.json and SVG plots to bench/out. The exit status is 1 when
// matchers disagree or something fails, and 2 for a wrong call. A missed target is only reported,
// since a busy machine can cause one.
//
// Times are also given in D: what encoding/json takes to decode five fields of a 400-byte event
// into a struct. D is measured between the other measurements, so that it shares their conditions.
//
// A CPU profile is labelled by phase: subscribe, publish, cores, churn and hot. Pick one with
//
//	go tool pprof -tagfocus phase=publish -relative_percentages cpu.prof
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/pprof"

	"github.com/hark/hark/internal/experiment/topics"
)

// The first argument may name one of these. Four print and plot what "hark bench" wrote as JSON.
var subcommands = map[string]func(arguments []string, out, usage io.Writer) error{
	"broker":   measureBroker,
	"cluster":  measureCluster,
	"crossing": measureCrossing,
	"delivery": measureDelivery,
	"link":     measureLink,
	"coding":   plotCoding,
	"sites":    plotSites,
	"ranked":   measureRanked,
	"shapes":   measureShapes,
	"shared":   plotShared,
	"topk":     plotTopK,
}

func main() {
	if len(os.Args) > 1 && subcommands[os.Args[1]] != nil {
		if err := subcommands[os.Args[1]](os.Args[2:], os.Stdout, os.Stderr); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			os.Exit(1)
		}
		return
	}
	settings, err := parseSettings(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := profiled(settings.cpuProfile, func() error { return run(settings, os.Stdout, os.Stderr) }); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(settings settings, out, progress io.Writer) error {
	if err := os.MkdirAll(settings.directory, 0o755); err != nil {
		return err
	}
	results := report{Machine: thisMachine(), Seed: settings.seed, Events: settings.events, Rounds: settings.rounds}
	for _, plan := range settings.plans {
		sizes := settings.sizesFor(plan)
		for i, size := range sizes {
			fmt.Fprintf(progress, "%s at %d\n", plan.workload, size)
			measured, err := measureCase(settings, plan.workload, size, settings.load && i == len(sizes)-1)
			if err != nil {
				return fmt.Errorf("%s at %d: %w", plan.workload, size, err)
			}
			results.Cases = append(results.Cases, measured)
			results.Targets = append(results.Targets, plan.judge(measured)...)
		}
	}
	if settings.structures {
		fmt.Fprintln(progress, "topic structures")
		if err := measureStructures(settings, &results); err != nil {
			return err
		}
	}
	return errors.Join(results.writeTables(out), results.writeJSON(settings.directory), results.writePlots(settings.directory))
}

func measureStructures(settings settings, into *report) error {
	config := topics.DefaultConfig()
	config.Seed, config.Rounds = settings.seed, settings.rounds
	structures, err := topics.Run(config)
	if err != nil {
		return err
	}
	hot, err := measureHotTopics(settings)
	if err != nil {
		return fmt.Errorf("hot topics: %w", err)
	}
	into.Structures, into.HotTopics = &structures, &hot
	into.Targets = append(into.Targets, hot.judge()...)
	return nil
}

// profiled runs work, with a CPU profile if path is not empty.
func profiled(path string, work func() error) error {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

// inPhase labels work, and the goroutines that it starts, in a CPU profile.
func inPhase(phase string, work func() error) (err error) {
	pprof.Do(context.Background(), pprof.Labels("phase", phase), func(context.Context) { err = work() })
	return err
}
