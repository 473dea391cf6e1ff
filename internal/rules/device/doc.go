// Package device has the rules for the driver, the GPU, and whether the installed code suits them.
package device
