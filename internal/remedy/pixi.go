package remedy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/version"
)

// IsPixi reports whether a change is for pixi to make.
func IsPixi(inv *inventory.Inventory, change *finding.PackageChange) bool {
	return change.Conda && inv.Conda.Manager() == "pixi"
}

// pixiFeature is a set of packages in a pixi manifest. The manifest's top level is the default one.
type pixiFeature struct {
	// A channel is a name or a table, and so is a dependency's requirement.
	Channels     []any
	Dependencies map[string]any
	System       struct{ CUDA string } `toml:"system-requirements"`
}

type pixiManifest struct {
	pixiFeature
	// Project is the older name of Workspace.
	Workspace, Project struct{ Channels []any }
	Feature            map[string]pixiFeature
	// An environment is a list of features, or a table that has one.
	Environments map[string]any
}

// PixiFiles are those of the project to which an environment belongs. A project has one of the two manifests.
type PixiFiles struct{ Dir, Manifest, Pyproject, Lock string }

// PixiFilesOf names the files of the project whose environment is in this folder.
func PixiFilesOf(environment string) PixiFiles {
	dir, _, _ := strings.Cut(environment, "/.pixi/envs/")
	return PixiFiles{Dir: dir, Manifest: dir + "/pixi.toml", Pyproject: dir + "/pyproject.toml", Lock: dir + "/pixi.lock"}
}

// readPixiManifest returns an empty manifest for one that is damaged, which pixi itself refuses.
func readPixiManifest(inv *inventory.Inventory) (manifest pixiManifest) {
	files := PixiFilesOf(inv.Conda.Dir)
	if text, err := inv.Machine.ReadText(files.Manifest); err == nil {
		_ = toml.Unmarshal([]byte(text), &manifest)
		return manifest
	}
	var pyproject struct{ Tool struct{ Pixi pixiManifest } }
	text, _ := inv.Machine.ReadText(files.Pyproject)
	_ = toml.Unmarshal([]byte(text), &pyproject)
	return pyproject.Tool.Pixi
}

const defaultFeature = "default"

// featuresOf lists an environment's features, its own first.
func (m pixiManifest) featuresOf(environment string) (names []string) {
	table, _ := m.Environments[environment].(map[string]any)
	list, isList := m.Environments[environment].([]any)
	if !isList {
		list, _ = table["features"].([]any)
	}
	for _, item := range list {
		if name, ok := item.(string); ok {
			names = append(names, name)
		}
	}
	if table["no-default-feature"] != true || names == nil {
		names = append(names, defaultFeature)
	}
	return names
}

func (m pixiManifest) feature(name string) pixiFeature {
	if name == defaultFeature {
		return m.pixiFeature
	}
	return m.Feature[name]
}

// declaring returns the first of some features that asks for a package, or "".
func (m pixiManifest) declaring(features []string, pkg string) string {
	for _, name := range features {
		if _, declared := m.feature(name).Dependencies[pkg]; declared {
			return name
		}
	}
	return ""
}

// requiringCUDA returns the feature that states the machine's CUDA, or else the first.
func (m pixiManifest) requiringCUDA(features []string) string {
	for _, name := range features {
		if m.feature(name).System.CUDA != "" {
			return name
		}
	}
	return features[0]
}

// channelsOf lists the names of the channels of some features, the one that wins first.
func (m pixiManifest) channelsOf(features []string) (channels []string) {
	var items []any
	for _, name := range features {
		items = append(items, m.feature(name).Channels...)
	}
	for _, item := range slices.Concat(items, m.Workspace.Channels, m.Project.Channels) {
		if table, ok := item.(map[string]any); ok {
			item = table["channel"]
		}
		if channel, ok := item.(string); ok {
			channels = append(channels, conda.ChannelName(channel))
		}
	}
	return channels
}

// specsByFeature puts each requirement under the feature that has the package already, or else under the first.
func (m pixiManifest) specsByFeature(features []string, change *finding.PackageChange, nameChannel bool) map[string][]string {
	specs := map[string][]string{}
	for _, r := range change.Install {
		if nameChannel && !strings.Contains(r.Name, "::") {
			r.Name = change.Index + "::" + r.Name
		}
		name := r.Name[strings.LastIndexByte(r.Name, ':')+1:]
		feature := cmp.Or(m.declaring(features, name), features[0])
		specs[feature] = append(specs[feature], matchSpec(r))
	}
	return specs
}

// pixiCommands edits the project, since pixi would undo any change to the environment alone.
// Only the last command installs, so a failure before it leaves the packages as they are.
func pixiCommands(inv *inventory.Inventory, change *finding.PackageChange) (commands [][]string) {
	manifest := readPixiManifest(inv)
	features := manifest.featuresOf(path.Base(inv.Conda.Dir))
	edit := func(feature, verb string, arguments ...string) {
		command := pixiCommand(inv, verb)
		if feature != defaultFeature {
			command = append(command, "--feature", feature)
		}
		commands = append(commands, append(command, arguments...))
	}
	installs := (&finding.PackageChange{Install: change.Install}).Names()
	for _, name := range change.Remove {
		reinstalled := change.Reinstall && slices.Contains(installs, name)
		if feature := manifest.declaring(features, name); feature != "" && !reinstalled {
			edit(feature, "remove", "--no-install", name)
		}
	}
	if change.Reinstall {
		return append(commands, append(pixiInstall(inv, "reinstall", cudaOverride(inv, change)), installs...))
	}
	// pixi solves for the machine that the manifest describes, whatever this one has.
	if cuda := cudaAskedFor(change); cuda != "" {
		feature := manifest.requiringCUDA(features)
		if version.Version(manifest.feature(feature).System.CUDA).Major() != cuda.Major() {
			edit(feature, "workspace system-requirements add", "cuda", string(cuda.Cut(1)))
		}
	}
	// A package comes from the first channel that has it, unless its requirement names another.
	position := slices.Index(manifest.channelsOf(features), change.Index)
	if change.Index != "" && position < 0 {
		edit(features[0], "workspace channel add", "--no-install", change.Index)
	}
	specs := manifest.specsByFeature(features, change, change.Index != "" && position != 0)
	for _, feature := range features {
		if specs[feature] != nil {
			edit(feature, "add", append([]string{"--no-install"}, specs[feature]...)...)
		}
	}
	return append(commands, pixiInstall(inv, "install", cudaOverride(inv, change)))
}

// PixiSync writes the command that installs what the lock file says, which has these packages.
func PixiSync(inv *inventory.Inventory, locked []finding.Requirement) []string {
	return pixiInstall(inv, "install", cudaOverride(inv, &finding.PackageChange{Conda: true, Alone: true, Install: locked}))
}

func pixiCommand(inv *inventory.Inventory, verb string) []string {
	return slices.Concat([]string{"pixi"}, strings.Fields(verb), []string{"--manifest-path", PixiFilesOf(inv.Conda.Dir).Dir})
}

// pixiInstall writes a command that changes the environment itself, for which pixi checks that the machine has the CUDA.
func pixiInstall(inv *inventory.Inventory, verb string, cuda version.Version) []string {
	return withCUDAOverride(cuda, append(pixiCommand(inv, verb), "--environment", path.Base(inv.Conda.Dir)))
}
