package main

import (
	"io"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const list = `Gathering coverage... done
 NOT COVERED ARITHMETIC_BASE at sample/sample.go:3:17
    RUNNABLE CONDITIONALS_BOUNDARY at sample/sample.go:5:35
    RUNNABLE CONDITIONALS_NEGATION at sample/sample.go:5:35
    RUNNABLE CONDITIONALS_BOUNDARY at sample/sample.go:8:16
    RUNNABLE INCREMENT_DECREMENT at sample/sample.go:8:22
    RUNNABLE ARITHMETIC_BASE at sample/sample.go:9:13
    RUNNABLE ARITHMETIC_BASE at sample/sample.go:9:16
 NOT COVERED ARITHMETIC_BASE at sample/sample.go:14:50
    RUNNABLE ARITHMETIC_BASE at sample/sample.go:16:50
    RUNNABLE INVERT_NEGATIVES at sample/sample.go:16:50
    RUNNABLE INVERT_NEGATIVES at sample/sample.go:16:54
 NOT COVERED CONDITIONALS_NEGATION at sample/sample.go:18:44
`

// Among those that are caught are a constant and an endless loop. Joined text and the repeated minus do not count.
func TestOnlyAMutantThatFailsATestIsCaught(t *testing.T) {
	var out strings.Builder
	testkit.Refused(t, measure(&out, "testdata", list), "under 90%")
	testkit.Equal(t, "output", out.String(), `  missed CONDITIONALS_BOUNDARY at sample/sample.go:5:35: < became <=
  missed INVERT_NEGATIVES at sample/sample.go:16:54: - became +
  missed CONDITIONALS_NEGATION at sample/sample.go:18:44: == became !=
testdata/sample: 7 of 10 mutants were caught: 70.0%
in all: 7 of 10 mutants were caught: 70.0%
`)
}

func TestNoFigureComesOfAWrongListOrOfTestsThatFailAnyway(t *testing.T) {
	testkit.Refused(t, measure(io.Discard, "testdata", "No results to report."), "no mutant")
	testkit.Refused(t, measure(io.Discard, "testdata", "ARITHMETIC_BASE at sample/sample.go:5:35"), "has no operator")
	t.Setenv("SAMPLE_FAILS", "1")
	testkit.Refused(t, measure(io.Discard, "testdata", list), "TestSample fails with no mutant")
}
