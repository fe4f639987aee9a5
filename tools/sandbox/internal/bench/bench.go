// Package bench measures the tasks as users run them, in sandboxes of its own, against the figures that they should reach.
package bench

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"
)

// Row is one measured figure, and the target that it should reach.
type Row struct {
	Measure string `json:"measure"`
	// Figure and Reach are for people; Value and Limit are what was compared.
	Figure string  `json:"figure"`
	Reach  string  `json:"reach"`
	Value  float64 `json:"value"`
	Limit  float64 `json:"limit"`
	Holds  bool    `json:"holds"`
}

// suites run one after another, so that none takes processor time from another.
var suites = []struct {
	name string
	run  func(context.Context, *Bench) error
}{
	{"start", measureStart},
	{"fast", measureFastProfile},
	{"azure", measureAzureProfile},
	{"peer", measurePeer},
	{"fleet", measureFleets},
	{"aws", measureAWSFleets},
}

// Bench is one run.
type Bench struct {
	// Root is the checkout, with its helpers built. Task is the path of Task.
	Root, Task string
	// Hypershift is the real CLI. Without it the peer suite is left out.
	Hypershift string
	// Say tells of progress.
	Say func(format string, args ...any)
	// Rows are the results so far.
	Rows []Row

	dir string
	// peak is the most memory that a process of any measured task for one cluster has held, in bytes.
	peak int64
}

// Run runs the named suites, or all.
func (b *Bench) Run(ctx context.Context, names []string) (err error) {
	b.dir, err = os.MkdirTemp("", "hcpkit-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, suite := range suites {
		if len(names) > 0 && !slices.Contains(names, suite.name) {
			continue
		}
		if err := suite.run(ctx, b); err != nil {
			return fmt.Errorf("suite %s: %w", suite.name, err)
		}
	}
	if b.peak > 0 {
		b.memory("peak memory, one cluster", b.peak, 150)
	}
	return nil
}

func (b *Bench) add(row Row) {
	b.Say("  %s: %s", row.Measure, row.Figure)
	b.Rows = append(b.Rows, row)
}

// within adds a time that may be at most factor times another.
func (b *Bench) within(measure string, took time.Duration, factor float64, other string, theirs time.Duration) {
	ratio := took.Seconds() / theirs.Seconds()
	b.add(Row{
		measure, fmt.Sprintf("%s, %.2f x %s", seconds(took), ratio, seconds(theirs)),
		fmt.Sprintf("at most %.2f x %s", factor, other), ratio, factor, ratio <= factor,
	})
}

// sooner adds a time that the baseline must exceed by a factor.
func (b *Bench) sooner(measure string, took time.Duration, factor float64, baseline time.Duration) {
	ratio := baseline.Seconds() / took.Seconds()
	b.add(Row{
		measure, fmt.Sprintf("%s, %.1f x sooner than %s", seconds(took), ratio, seconds(baseline)),
		fmt.Sprintf("at least %g x sooner than az", factor), ratio, factor, ratio >= factor,
	})
}

func (b *Bench) memory(measure string, bytes int64, megabytes float64) {
	used := float64(bytes) / 1e6
	b.add(Row{measure, fmt.Sprintf("%.0f MB", used), fmt.Sprintf("at most %g MB", megabytes), used, megabytes, used <= megabytes})
}

// none adds a count that must be zero.
func (b *Bench) none(measure string, count int, things string) {
	b.add(Row{measure, fmt.Sprintf("%d %s", count, things), "no " + things, float64(count), 0, count == 0})
}

func seconds(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// best is the shortest of several tries: other load on the machine only ever adds to a time.
func best(try func(attempt int) (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, 5)
	for i := range times {
		var err error
		times[i], err = try(i)
		if err != nil {
			return 0, err
		}
	}
	return slices.Min(times), nil
}

func timed(do func() error) (time.Duration, error) {
	start := time.Now()
	err := do()
	return time.Since(start), err
}
