package diff_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
)

// node is a side that is known only by its profile. Nothing may need to diagnose it.
func node(t *testing.T, label string, facts ...diff.Fact) diff.Side {
	base := diff.Profile{
		{Kind: diff.System, Name: "processor", Value: "x86_64"},
		{Kind: diff.Hardware, Name: "GPU", Value: "A100"},
	}
	return diff.Side{Label: label, Profile: append(facts, base...), Diagnose: func() (*diagnose.Diagnosis, error) {
		t.Errorf("%s was diagnosed, though no finding needs that", label)
		return nil, errors.New("not expected")
	}}
}

func fact(kind diff.Kind, name, value string) diff.Fact {
	return diff.Fact{Kind: kind, Name: name, Value: value}
}

func compare(t *testing.T, sides ...diff.Side) *diff.Result {
	t.Helper()
	result, err := diff.Compare(sides)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func requireEqual(t *testing.T, got, want any) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("(-want +got)\n%s", difference)
	}
}

func TestTheLargestGroupIsTheReference(t *testing.T) {
	old := fact(diff.Hardware, "driver", "535.104")
	current := fact(diff.Hardware, "driver", "570.26")
	result := compare(t, node(t, "odd", old), node(t, "a", current), node(t, "b", current))
	if len(result.Groups) != 2 || !result.Differs() {
		t.Fatalf("got %+v", result)
	}
	requireEqual(t, result.Groups[0].Members, []string{"a", "b"})
	requireEqual(t, result.Groups[1].Differences, []diff.Difference{
		{Kind: diff.Hardware, Name: "driver", First: "570.26", This: "535.104"},
	})
}

func TestOnlyWhatCanChangeLoadingCounts(t *testing.T) {
	path := func(value string) diff.Fact { return fact(diff.Variable, "LD_LIBRARY_PATH", value) }
	library := func(value string) diff.Fact { return fact(diff.Library, "libcudnn.so.9", value) }
	for name, c := range map[string]struct {
		a, b    diff.Fact
		differs bool
	}{
		"a slash at the end":    {path("/opt/lib/"), path("/opt/lib"), false},
		"a repeated entry":      {path("/a:/b:/a"), path("/a:/b"), false},
		"/lib for /usr/lib":     {library("9.1 in /lib64"), library("9.1 in /usr/lib64"), false},
		"the target's place":    {fact(diff.Place, "target", "~/a"), fact(diff.Place, "target", "~/b"), false},
		"the order of entries":  {path("/a:/b"), path("/b:/a"), true},
		"an empty entry":        {path("/a:"), path("/a"), true},
		"a library's release":   {library("9.1"), library("9.2"), true},
		"a folder named as lib": {library("9.1 in /libs"), library("9.1 in /usr/libs"), true},
	} {
		t.Run(name, func(t *testing.T) {
			requireEqual(t, compare(t, node(t, "a", c.a), node(t, "b", c.b)).Differs(), c.differs)
		})
	}
}

func TestAnOpenQuestionIsKeptAndIsNoDifference(t *testing.T) {
	result := compare(t, node(t, "a"), node(t, "b", fact(diff.Undetermined, "cannot read /env", "undetermined")))
	requireEqual(t, result.Differs(), false)
	requireEqual(t, result.Undetermined, []finding.Question{{What: "on b, cannot read /env"}})
}

func TestANodeWithoutAGPUIsWarnedOf(t *testing.T) {
	login := node(t, "login")
	login.Profile = login.Profile[:1]
	result := compare(t, node(t, "a"), node(t, "b"), login)
	if len(result.Findings) != 1 {
		t.Fatalf("got %+v", result.Findings)
	}
	requireEqual(t, result.Findings[0].Cause, cause.NoDevice)
	requireEqual(t, result.Findings[0].Target, "login")
}

func TestASideThatCannotBeDiagnosedIsNamed(t *testing.T) {
	damaged := errors.New("the file is cut short")
	good := node(t, "good")
	good.Diagnose = func() (*diagnose.Diagnosis, error) { return nil, damaged }
	bad := node(t, "bad", fact(diff.Verdict, "driver-old", "error"))
	_, err := diff.Compare([]diff.Side{bad, good})
	if !errors.Is(err, damaged) || !strings.HasPrefix(err.Error(), "good: ") {
		t.Errorf("got %v", err)
	}
}

func TestValuesShowWhatDiffers(t *testing.T) {
	const shared = "/opt/a/long/way/down/lib:/usr/local/some/other/lib"
	for _, c := range []struct {
		difference diff.Difference
		want       []string
	}{
		{diff.Difference{Kind: diff.Variable, This: "/a"}, []string{"unset", "/a"}},
		{diff.Difference{Kind: diff.Limit, First: "4096"}, []string{"4096", "unlimited"}},
		{diff.Difference{Kind: diff.Variable, First: shared, This: "/old:" + shared}, []string{"without /old", "with /old"}},
		{diff.Difference{Kind: diff.Variable, First: "/new:" + shared, This: shared + ":/old"}, []string{"with /new", "with /old"}},
	} {
		first, this := c.difference.Values()
		requireEqual(t, []string{first, this}, c.want)
	}
}
