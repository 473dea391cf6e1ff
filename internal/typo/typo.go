// Package typo compares words that may be mistyped.
package typo

// Difference returns what is left of two words without the beginning and the end that they share.
func Difference(a, b string) (inA, inB string) {
	for a != "" && b != "" && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a = a[:len(a)-1]
		b = b[:len(b)-1]
	}
	return a, b
}

// IsSlip reports whether two words differ by one letter, or by the order of two neighbours.
func IsSlip(a, b string) bool {
	a, b = Difference(a, b)
	return max(len(a), len(b)) == 1 || (len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0])
}
