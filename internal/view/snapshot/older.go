package snapshot

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
)

// What the first release recorded. These are history, and never change.
const (
	firstVariables = `LD_LIBRARY_PATH LD_PRELOAD LD_BIND_NOW GLIBC_TUNABLES CUDA_HOME CUDA_PATH CUDA_ROOT CUDA_DIR NVHPC_ROOT
		NVIDIA_DRIVER_CAPABILITIES PYTHONHOME PYTHONPATH PYTHONNOUSERSITE PYTHONUSERBASE TORCH_USE_RTLD_GLOBAL
		PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK JAX_SKIP_CUDA_CONSTRAINTS_CHECK XLA_FLAGS BNB_CUDA_VERSION TRITON_PTXAS_PATH
		JULIA_DEPOT_PATH JULIA_LOAD_PATH JULIA_PROBE_LIBSTDCXX JULIA_CUDA_USE_BINARYBUILDER MOCHA_USE_CUDA
		PATH CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER NVIDIA_VISIBLE_DEVICES CC TMPDIR TORCHINDUCTOR_CACHE_DIR TRITON_HOME
		TRITON_CACHE_DIR HOME SHELL ZDOTDIR XDG_CONFIG_HOME XDG_DATA_HOME LOADEDMODULES _LMFILES_ JUPYTER_PATH JUPYTER_DATA_DIR
		VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_EXE MAMBA_EXE PYENV_ROOT PYENV_VERSION JULIA_PROJECT JULIAUP_CHANNEL
		JULIAUP_DEPOT_PATH SLURM_JOB_ID SLURM_JOB_GPUS SLURM_STEP_GPUS CUDA_VERSION NVIDIA_REQUIRE_CUDA NVIDIA_DISABLE_REQUIRE
		USERPROFILE APPDATA PATHEXT PROGRAMFILES SYSTEMROOT NVTOOLSEXT_PATH`
	firstFrameworks = `bitsandbytes ctranslate2 cuda.bindings cupy flash_attn jax llama_cpp nccl numba numba_cuda numpy nvmath
		onnxruntime tensorflow tensorrt tensorrt_bindings torch torchaudio torchvision triton vllm xformers`
)

func (h *Head) isOfFirstRelease() bool { return h.Listed == nil }

// SortGaps implements diagnose.Replay. The first release recorded all that its own verdict on
// the target rested on, so whatever else is asked about that target is asked by a later check.
func (t replayed) SortGaps(d *diagnose.Diagnosis, gaps []*fs.PathError) (open []*fs.PathError, later []string) {
	if !t.head.isOfFirstRelease() || !t.head.wasAsked(d, gaps) || t.head.hasLostError(d) {
		return gaps, nil
	}
	for _, gap := range gaps {
		missing, isMissing := errors.AsType[notRecorded](gap)
		if !isMissing {
			open = append(open, gap)
			continue
		}
		name := gap.Path
		if machine.Within(d.Prefix, name) {
			name = strings.TrimPrefix(name, machine.Join(d.Prefix, ""))
		}
		if missing.part != "" {
			name = string(missing.part) + " " + name
		}
		later = append(later, name)
	}
	if d.WithoutTraces {
		later = append(later, "the Python source that the imports run")
	}
	return open, later
}

// wasAsked reports whether a diagnosis is one of those that were recorded.
func (h *Head) wasAsked(d *diagnose.Diagnosis, gaps []*fs.PathError) bool {
	if d.Target.Path != h.Target.Path || d.Target.Host != h.Target.Host || d.Target.Script != "" {
		return false
	}
	// A gap keeps a package from being called absent, so it must then stay open.
	isUnaccounted := func(name string) bool {
		isSubject := slices.ContainsFunc(d.Subjects, func(f *plan.Framework) bool { return f.Name == name })
		return !isSubject && !slices.Contains(d.Absent, name) && (d.Python == nil || d.Python.Distribution(python.Normalize(name)) == nil)
	}
	if slices.ContainsFunc(slices.Concat(d.Options.Imports, d.Options.Require), isUnaccounted) {
		return false
	}
	isOtherImport := func(name string) bool { return !slices.Contains(strings.Fields(firstFrameworks), name) }
	if !slices.ContainsFunc(slices.Concat(d.Options.Imports, d.Options.Require), isOtherImport) {
		return true
	}
	// Any other import was recorded only if it was named then, and in that case none of its files is unknown.
	return !slices.ContainsFunc(gaps, func(gap *fs.PathError) bool { return errors.Is(gap, errNotRecorded) })
}

// hasLostError reports whether the recorded verdict had an error and this one has none.
// What the snapshot lacks may be the reason, so it must not pass for healthy.
func (h *Head) hasLostError(d *diagnose.Diagnosis) bool {
	o := d.Options
	// Each of these can take an error away by right.
	if o.WhatIf.Target != "" || o.WhatIf.Driver != "" || o.AddressLimit != nil || len(o.Imports) > 0 || d.Ignored > 0 {
		return false
	}
	wasError := func(fact diff.Fact) bool { return fact.Kind == diff.Verdict && fact.Value == string(finding.Error) }
	return slices.ContainsFunc(h.Profile, wasError) && !d.Has(finding.Error)
}

// HowToFill implements diagnose.Replay.
func (replayed) HowToFill(gap *fs.PathError) string {
	if _, missing := errors.AsType[notRecorded](gap); missing {
		return "take the snapshot again with this culprit, and with the same TARGET, --import and --host"
	}
	return ""
}
