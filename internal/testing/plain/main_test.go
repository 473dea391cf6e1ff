package main

import "testing"

func TestForms(t *testing.T) {
	for statement, refused := range map[string]bool{
		"a, b = x, y":                   true,
		"a, b = b, a":                   false,
		"a, err := f()":                 false,
		"if a = f(); b {}":              true,
		"if f(); b {}":                  true,
		"if p.a, _ = f(); p.a > 0 {}":   false,
		"_ = map[bool]int{true: 1}[a]":  true,
		"_ = map[string]int{`a`: 1}[a]": false,
	} {
		complaints, err := check("sample.go", []byte("package p; func _() { "+statement+" }"))
		if err != nil || (complaints != nil) != refused {
			t.Errorf("%s: got %q, %v; want refused = %v", statement, complaints, err, refused)
		}
	}
}
