package redact

import (
	"fmt"
	"regexp"
	"strings"
)

// softwareWords make up the folders and files that systems, installers and NVIDIA name.
const softwareWords = layout + `
	usr local opt home homes users user scratch work data mnt media tmp temp share shared root store gpfs lustre nfs dev shm
	boot sbin libexec library libs app apps software sw modules modulefiles module spack easybuild tools workspace content build
	dist env envs conda mamba micromamba mambaforge pkgs forge pixi uv pip pyenv virtualenvs poetry pypoetry cache config pyvenv
	cfg activate deactivate state vars d sh csh fish bash zsh bashrc zshrc cshrc tcshrc profile login environment conf lua json
	toml txt yml py pyc pth h hpp jl exe bat ps1 flux fluxml knet mocha cuarrays juliagpu julia juliaup project manifest
	localpreferences startup jupyter kernels kernel culprit ld so preload ldconfig nvidia gpu cuda cublas cufft curand cusolver
	cusparse cusparselt cupti cutensor nccl nvjitlink nvrtc nvshmem nvtx nvcc ptxas tensorrt hpc sdk math extras libdevice
	driver drivers opengl current runtime container wsl lxss tegra sbsa mpi openmpi mpich ucx intel oneapi mkl gcc llvm torch
	pytorch libtorch extensions triton jax tensorflow cupy numba onnxruntime vllm ollama llama cpp old new latest stable com
	dkms mok pub dpkg dockerenv singularity pyproject lock dynload real scannow programdata corporation driverstore
	filerepository visual studio windowsapps c e path prefix origin virtual host redacted
	smi server cli ipython torchrun ffmpeg cc g clang cmake ninja make`

// versionedWords are also written with a number after them.
const versionedWords = `(?:cuda|cu|cudnn|python|py|cp|lib|(?:ana|mini)conda|miniforge|` +
	`home|scratch|work|gcc|julia|ubuntu|el|sm|v|x|amd|arm|win)\d*t?`

// fourPartReleases are the names after which four numbers are a release, and no IP address.
const fourPartReleases = `\.so\.|cudnn|tensorrt|cutensor|cublas|cufft|curand|cusolver|cusparse|nccl`

// publicHosts are those that fixes name.
const publicHosts = `download\.pytorch\.org|(?:pypi|developer|docs|www)\.nvidia\.com|pypi\.org`

// places rewrites the paths and addresses of one text.
type places struct {
	words, versioned, element, publicAddress *regexp.Regexp
	fourNumbers, fourPartRelease             *regexp.Regexp
	known                                    map[string]bool
	// renamed gives each unknown name its placeholder.
	renamed map[string]string
}

func newPlaces() *places {
	p := &places{
		words:           regexp.MustCompile(`[\pL\pN]+`),
		versioned:       regexp.MustCompile(`^(?:` + versionedWords + `|\d{1,4})$`),
		element:         regexp.MustCompile(`[^/\\]+`),
		publicAddress:   regexp.MustCompile(`^https://(?:` + publicHosts + `)(?:/[\w./-]*)?$`),
		fourNumbers:     regexp.MustCompile(`(?:^|\D)\d{1,3}(?:[._-]\d{1,3}){3}(?:\D|$)`),
		fourPartRelease: regexp.MustCompile(`(?:` + fourPartReleases + `)[^/]*(?:/v?\d[^/]*)?$`),
		known:           map[string]bool{},
		renamed:         map[string]string{},
	}
	for word := range strings.FieldsSeq(softwareWords) {
		p.known[word] = true
	}
	return p
}

// Places keeps of each path only the parts that software has named, and of addresses
// only the public ones that fixes use. Nothing shows whether any other part is somebody's
// name, so each becomes NAME1, NAME2 and so on, the same wherever it comes.
func Places(text string) string {
	const (
		address = `[A-Za-z][\w+]*://[^\s/]\S*`
		plain   = `[^\s/\\:;,='"` + "`" + `()\[\]{}<>|]`
		// A space is part of a folder's name only before a capital or a dash, since prose follows a path too.
		folder = plain + `*(?: [\p{Lu}-]` + plain + `*)*`
		// Prose has no backslashes, so whatever words stand between two are a folder's name.
		onWindows = plain + `+(?: [\pL\pN_.-]+){1,5}\\`
		path      = plain + `*[/\\](?:` + folder + `[/\\]|` + onWindows + `)*` + plain + `*`
		// A word whose only backslash escapes a quote is no path. Commands for Windows have them.
		beforeQuote = plain + `+\\"`
	)
	p := newPlaces()
	return regexp.MustCompile(address+"|"+beforeQuote+"|"+path).ReplaceAllStringFunc(text, func(found string) string {
		if word, escapes := strings.CutSuffix(found, `\"`); escapes && !strings.ContainsAny(word, `/\`) {
			return found
		}
		// The marks that end a sentence or a quotation are no part of it.
		place := strings.TrimRight(found, ".,;:)'\"`")
		if strings.Contains(place, "://") {
			return p.address(place) + found[len(place):]
		}
		return p.path(place) + found[len(place):]
	})
}

func (p *places) address(address string) string {
	if p.publicAddress.MatchString(address) {
		return address
	}
	scheme, _, _ := strings.Cut(address, "://")
	return scheme + "://HOST/…"
}

func (p *places) path(name string) string {
	// Prose joins two words with a slash too.
	if strings.Count(name, "/") == 1 && strings.IndexAny(name, `/\~$.@`) > 0 && !strings.ContainsAny(name, `\.@`) {
		return name
	}
	dir := ""
	elements := len(p.element.FindAllString(name, -1))
	return p.element.ReplaceAllStringFunc(name, func(element string) string {
		elements--
		keep := namedByPackages(dir) || (elements == 0 && isLibrary(element)) || p.isKnown(element)
		keep = keep && !p.holdsAddress(dir, element)
		dir += "/" + strings.ToLower(element)
		if keep {
			return element
		}
		if p.renamed[element] == "" {
			p.renamed[element] = fmt.Sprint("NAME", len(p.renamed)+1)
		}
		return p.renamed[element]
	})
}

// holdsAddress reports whether a name in a folder may hold an IPv4 address, as a server's or a mount point's does.
func (p *places) holdsAddress(dir, name string) bool {
	place := strings.ToLower(dir + "/" + name)
	return p.fourNumbers.MatchString(name) && !p.fourPartRelease.MatchString(place) && !strings.Contains(dir, "-packages")
}

// namedByPackages reports whether installers choose all the names in a folder, which is given in lower case.
func namedByPackages(dir string) bool {
	for _, top := range []string{"/.julia/packages", "/.julia/artifacts", "/nix/store", "/usr/include", "/usr/local/cuda"} {
		if strings.Contains(dir+"/", top+"/") {
			return true
		}
	}
	return managed(dir) || dir == "/dev"
}

// isKnown reports whether a name is made of software's words and short numbers alone.
func (p *places) isKnown(name string) bool {
	for _, word := range p.words.FindAllString(strings.ToLower(name), -1) {
		if !p.known[word] && !p.versioned.MatchString(word) {
			return false
		}
	}
	return true
}
