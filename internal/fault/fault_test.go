package fault

import (
	"errors"
	"fmt"
	"testing"
)

func TestACallerIsToldOnlyWhatIsMeantForIt(t *testing.T) {
	cause := errors.New("failed to connect to user=freqcap host=db")
	for err, want := range map[error]string{
		fmt.Errorf("line 3: %w", Invalid.Errorf("cost is wrong")):               "400 line 3: cost is wrong",
		fmt.Errorf("%w: %w", Unavailable.Errorf("the database is down"), cause): "503 the database is down",
		cause: "500 freqcap failed unexpectedly; its log has the cause",
	} {
		if p := Problem(err); fmt.Sprint(p.Status, " ", p.Detail) != want {
			t.Errorf("got %d %s, want %s", p.Status, p.Detail, want)
		}
	}
}
