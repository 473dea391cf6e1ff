package plan

// UsesGPU is false for a build that has code for the CPU alone.
func (f *Framework) UsesGPU() bool { return f.HasCUDA }
