package durable

import "testing"

func TestCompare(t *testing.T) {
	for _, row := range []struct {
		name string
		facts
		want verdict
	}{
		{"both allow alike", facts{redis: allows, ledger: allows, sameCharges: true}, confirmed},
		{"the ledger grants less", facts{redis: allows, ledger: allows}, corrected},
		{"the ledger refuses", facts{redis: allows, ledger: refuses}, overturned},
		{"the ledger knows the id from another call", facts{redis: allows, ledger: knowsID}, overturned},
		{"a repeat has completed this call", facts{redis: allows, ledger: knowsID, ownReceipt: true}, ledgerStands},
		{"the ledger is down, slow or read-only", facts{redis: allows, ledger: silent}, owed},
		{"the ledger has voided the call", facts{redis: allows, ledger: spent}, interrupted},
		{"the ledger turns the call away", facts{redis: allows, ledger: fails}, failed},

		{"a banned key is only looked at", facts{redis: allows, onlyLooks: true}, redisStands},
		{"a peek that both allow", facts{redis: allows, ledger: allows, onlyLooks: true}, ledgerStands},
		{"a peek that the ledger refuses", facts{redis: allows, ledger: refuses, onlyLooks: true}, ledgerStands},
		{"a peek in an outage", facts{redis: allows, ledger: silent, onlyLooks: true}, unconfirmed},

		{"a plain refusal", facts{redis: refuses}, redisStands},
		{"both refuse", facts{redis: refuses, ledger: refuses}, ledgerStands},
		{"only Redis refuses", facts{redis: refuses, ledger: allows}, doubted},
		{"Redis refuses the repeat of an old call", facts{redis: refuses, ledger: knowsID}, ledgerStands},
		{"a refusal in an outage", facts{redis: refuses, ledger: silent}, unconfirmed},

		{"the repeat of a call that was not durable", facts{redis: knowsID}, redisStands},
		{"both know the id", facts{redis: knowsID, ledger: knowsID}, ledgerStands},
		{"the first call was cut off", facts{redis: knowsID, ledger: allows, completes: true}, completed},
		{"the first call cannot be completed", facts{redis: knowsID, ledger: allows}, staleReceipt},
		{"the first call does not fit", facts{redis: knowsID, ledger: refuses}, staleReceipt},
		{"the first call is void or refunded", facts{redis: knowsID, ledger: spent}, staleReceipt},
		{"a repeat in an outage", facts{redis: knowsID, ledger: silent}, owed},
		{"a peek at a known id in an outage", facts{redis: knowsID, ledger: silent, onlyLooks: true}, unconfirmed},

		{"the ledger allows alone", facts{redis: silent, ledger: allows}, ledgerStands},
		{"the ledger refuses alone", facts{redis: silent, ledger: refuses}, ledgerStands},
		{"the ledger alone knows the id", facts{redis: silent, ledger: knowsID}, ledgerStands},
		{"the ledger alone has voided the call", facts{redis: silent, ledger: spent}, interrupted},
		{"on_error has refused another counter", facts{redis: silent}, redisStands},
		{"both are silent", facts{redis: silent, ledger: silent}, byOnError},

		{"Redis has voided the call", facts{redis: spent}, interrupted},
	} {
		if got := compare(row.facts); got != row.want {
			t.Errorf("%s: got verdict %d, want %d", row.name, got, row.want)
		}
	}
}
