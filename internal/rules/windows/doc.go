// Package windows has the rules for the faults that only Windows has.
package windows
