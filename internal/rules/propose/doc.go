// Package propose gives the rules the remedies that several of them offer, made to
// suit the target: changes of search paths, and of packages as package remedy chooses them.
package propose
