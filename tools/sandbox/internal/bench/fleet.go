package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"hcpkit/tools/sandbox/internal/process"
)

// fleetTargets are the metrics that the fleet's Go benchmarks report, each with its upper limit.
var fleetTargets = []struct {
	metric, measure, unit string
	limit                 float64
}{
	{"x-floor", "50 clusters until Available", "x their floor", 1.2},
	{"peak-MB", "peak memory, 50 clusters", "MB", 300},
	{"x-requests", "planning 500", "x the requests of 50", 12},
	{"x-CPU", "planning 500", "x the CPU time of 50", 12},
}

var benchmarkLog = regexp.MustCompile(`bench_test\.go:\d+: (.*)`)

func measureFleets(ctx context.Context, b *Bench) error {
	b.Say("Running the fleet's benchmarks. They take about 16 minutes.")
	cmd := exec.CommandContext(ctx, "go", "test",
		"-run=^$", "-bench=^Benchmark(Fifty|Plan)$", "-benchtime=1x", "-timeout=0", "./tools/sandbox/journeys/fleet")
	cmd.Dir = b.Root
	cmd.Env = process.Scrub(os.Environ())
	output, err := process.Output(cmd)
	if err != nil {
		return fmt.Errorf("%w%s", err, output)
	}
	for _, logged := range benchmarkLog.FindAllStringSubmatch(output, -1) {
		b.Say("  %s", logged[1])
	}
	return b.addFleets(output)
}

func (b *Bench) addFleets(output string) error {
	for _, target := range fleetTargets {
		found := regexp.MustCompile(`\s([\d.]+) ` + target.metric + `\b`).FindStringSubmatch(output)
		if found == nil {
			return fmt.Errorf("no benchmark reported %s:\n%s", target.metric, output)
		}
		value, err := strconv.ParseFloat(found[1], 64)
		if err != nil {
			return err
		}
		b.add(Row{
			target.measure, fmt.Sprintf("%.3g %s", value, target.unit), fmt.Sprintf("at most %g %s", target.limit, target.unit),
			value, target.limit, value <= target.limit,
		})
	}
	return nil
}
