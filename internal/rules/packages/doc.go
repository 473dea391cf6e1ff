// Package packages has the rules for Python and conda packages that are absent, hidden or do not fit together.
package packages
