package sample

const limit = 2 * 5

func small(n int) bool { return n < limit }

func total(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum = sum + i%3
	}
	return sum
}

func greet(name string) string { return "hello " + name }

func opposite(n float64) (float64, int) { return -n, -1 }

func untested(err error) bool { return err == nil }
