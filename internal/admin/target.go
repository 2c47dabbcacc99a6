package admin

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

// Target names one key of one policy.
type Target struct {
	Policy string `json:"policy"`
	Key    Parts  `json:"key"`
}

// Parts holds a value for each expression of a policy's `by`, as a decision's limits[].key shows them.
type Parts []string

// UnmarshalJSON reads a list of strings or whole numbers, or one of them alone.
func (p *Parts) UnmarshalJSON(data []byte) error {
	values := []jsontext.Value{data}
	if values[0].Kind() == '[' {
		values = nil
		if err := json.Unmarshal(data, &values); err != nil {
			return err
		}
	}
	*p = make(Parts, len(values))
	for i, value := range values {
		if value.Kind() == '0' && !strings.ContainsAny(string(value), ".eE") {
			(*p)[i] = string(value)
		} else if value.Kind() != '"' || json.Unmarshal(value, &(*p)[i]) != nil {
			return fault.Invalid.Errorf("key must be a string or a whole number, or a list of them")
		}
	}
	return nil
}

func (p Parts) key() (policy.Key, error) {
	key := policy.KeyOf(p...)
	if len(key) > policy.MaxKeyBytes {
		return "", fault.Invalid.Errorf("key is %d bytes long; the limit is %d", len(key), policy.MaxKeyBytes)
	}
	return key, checkText("key", p...)
}

// filter returns nil for nil parts, which choose every key.
func (p Parts) filter() (*policy.Key, error) {
	if p == nil {
		return nil, nil
	}
	key, err := p.key()
	return &key, err
}

// resolve returns the target's policy and key. It refuses a key of a form that no request can have.
func (t Target) resolve(set *policy.Set, caller *catalog.Caller) (*policy.Policy, policy.Key, error) {
	p, err := visible(set, caller, t.Policy)
	if err != nil {
		return nil, "", err
	}
	key, err := t.Key.key()
	return p, key, cmp.Or(p.CheckKey(t.Key), err)
}
