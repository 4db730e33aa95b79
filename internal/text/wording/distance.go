package wording

// Distance counts the edits between two words, a swap of neighbours as one.
func Distance(a, b string) int {
	var twoUp, up []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = up[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(twoUp[j-2], up[j], row[j-1])
			default:
				row[j] = 1 + min(up[j-1], up[j], row[j-1])
			}
		}
		twoUp, up = up, row
	}
	return up[len(b)]
}
