package fix

import (
	"strings"

	"github.com/culprit/culprit/internal/finding"
)

// csh cannot edit a list of arbitrary text. So sh makes the edits with the
// POSIX code, in a helper, and prints the resulting variables for csh's eval.

// cshHelper lies below the environment's folder.
const cshHelper = "etc/culprit/for-csh.sh"

// callCshHelper finds the helper through a variable that holds the environment's folder.
// Its "$" stands outside the quotes, so that the value is never read as code.
func callCshHelper(prefixVariable, step string) string {
	return "eval \"`/bin/sh \"\\$\"" + prefixVariable + ":q/" + cshHelper + " " + step + "`\""
}

// cshScripts returns the code for activation and deactivation. A venv's deactivate is an alias, which activation extends.
func cshScripts(isConda bool) (activate, deactivate string) {
	if isConda {
		return callCshHelper("CONDA_PREFIX", "activate") + "\n", callCshHelper("CONDA_PREFIX", "deactivate") + "\n"
	}
	return callCshHelper("VIRTUAL_ENV", "activate") + "\n" +
		"alias deactivate '" + callCshHelper("VIRTUAL_ENV", "deactivate") + "; '\"`alias deactivate`\"\n", ""
}

func cshHelperCode(prefix string, edits []finding.VariableEdit) string {
	activate, deactivate := posix.scripts(prefix, edits)
	var names []string
	for _, edit := range edits {
		saved := savedName(prefix, edit.Name)
		names = append(names, edit.Name, saved, saved+"_MADE")
	}
	return `if [ "$1" = activate ]; then
` + activate + "else\n" + deactivate + `fi
for name in ` + strings.Join(names, " ") + `; do
    eval "value=\${$name-} isset=\${$name+1}"
    case "$isset$value" in
        '') echo "unsetenv $name;" ;;
        *'
'*) echo "culprit: $name was left as it is, since csh cannot be given a line break" >&2 ;;
        *) printf "setenv %s '%s';\n" "$name" "$(printf '%s\n' "$value" | LC_ALL=C command -p sed "s/['!\\\\]/'\\\\&'/g")" ;;
    esac
done
`
}
