// Package loading has the rules for a program that does not start, and a library that does not load.
package loading
