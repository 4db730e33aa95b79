package sample

import (
	"os"
	"testing"
)

func TestSample(t *testing.T) {
	n, _ := opposite(2)
	if !small(3) || small(30) || total(5) != 4 || n != -2 || os.Getenv("SAMPLE_FAILS") != "" {
		t.Fail()
	}
}
