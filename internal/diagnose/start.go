package diagnose

import "github.com/culprit/culprit/internal/loader"

// missingInterpreter is the start of a program that stands for another, which is not there.
func missingInterpreter(program, missing string) *loader.Load {
	problem := loader.Problem{Kind: loader.MissingInterpreter, When: loader.AtLoad, Name: missing, Module: &loader.Module{Path: program}}
	return &loader.Load{Problems: []loader.Problem{problem}}
}
