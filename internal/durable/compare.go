package durable

// answer is what one store said to a call.
type answer int

const (
	notAsked answer = iota
	allows
	refuses
	// knowsID means that the store holds a receipt for the request's id, and charged nothing.
	knowsID
	// silent means that the store was out of reach, took too long, or could not write.
	silent
	// spent means that the store has seen this very call before, and will not charge it: it was declared void, or it
	// was stored and has been refunded since.
	spent
	// fails means that the ledger is well, and turned the call away: for overload, an outdated policy, or a defect.
	fails
)

// facts is all that the fate of an attempt depends on.
type facts struct {
	redis, ledger answer
	// onlyLooks is true if the request can charge nothing: it is a peek, or its key is banned.
	onlyLooks bool
	// sameCharges is true if both stores allow, and charged alike.
	sameCharges bool
	// completes is true if the ledger allows the earlier call that Redis knows the id from.
	completes bool
	// ownReceipt is true if the ledger knows the id from this very call, which a repeat has completed meanwhile.
	ownReceipt bool
}

// verdict says whose answer the caller gets, and what must be done about the other store.
type verdict int

const (
	// redisStands: Redis's answer needed no confirming.
	redisStands verdict = iota
	// confirmed: both stores charged alike. The ledger's answer stands, and the charges are no longer pending.
	confirmed
	// corrected: the ledger allows, but charged otherwise. Its answer stands, and Redis is synced.
	corrected
	// overturned: Redis charged, and the ledger refuses or knows the id. Its answer stands. Redis's charges are undone,
	// and Redis is synced.
	overturned
	// ledgerStands: the ledger's answer stands, and Redis holds no charge that it should not.
	ledgerStands
	// completed: the repeat has stored the earlier call, and gets that call's answer.
	completed
	// owed: the ledger is silent. Redis's allow stands, degraded, once the call is marked in Redis as owed to the
	// ledger.
	owed
	// unconfirmed: the ledger is silent, and nothing was charged. Redis's answer stands, degraded.
	unconfirmed
	// byOnError: both stores are silent.
	byOnError
	// doubted: Redis refuses what the ledger would allow. Redis is synced and asked again. If it still refuses, pending
	// charges are the reason, and the refusal stands.
	doubted
	// staleReceipt: Redis knows the id from a call that does not stand. That call is voided, and this one tried again.
	staleReceipt
	// interrupted: this call was so slow that it was declared void. Its charges are undone, and it is tried again.
	interrupted
	// failed: the caller gets the ledger's error, and Redis's charges are undone.
	failed
)

// compare says what comes of the two stores' answers. A call is allowed only if no store that answered refuses it.
func compare(f facts) verdict {
	switch {
	case f.redis == spent:
		return interrupted
	case f.ledger == notAsked:
		return redisStands
	case f.ledger == fails:
		return failed
	case f.redis == silent:
		return afterSilence(f)
	case f.redis == knowsID:
		return afterKnownID(f)
	case f.redis == allows && !f.onlyLooks:
		return afterCharge(f)
	}
	return afterNoCharge(f)
}

// afterCharge is compare for a call whose charges are pending in Redis.
func afterCharge(f facts) verdict {
	switch {
	case f.ledger == allows && f.sameCharges:
		return confirmed
	case f.ledger == allows:
		return corrected
	case f.ledger == silent:
		return owed
	case f.ledger == spent:
		return interrupted
	case f.ledger == knowsID && f.ownReceipt:
		return ledgerStands
	}
	return overturned
}

// afterNoCharge is compare for a call that Redis refused, or that only looks.
func afterNoCharge(f facts) verdict {
	switch {
	case f.ledger == silent:
		return unconfirmed
	case f.redis == refuses && f.ledger == allows:
		return doubted
	}
	return ledgerStands
}

// afterKnownID is compare for a request whose id Redis knows.
func afterKnownID(f facts) verdict {
	switch {
	case f.ledger == knowsID:
		return ledgerStands
	case f.ledger == silent && f.onlyLooks:
		return unconfirmed
	case f.ledger == silent:
		return owed
	case f.ledger == allows && f.completes:
		return completed
	}
	return staleReceipt
}

// afterSilence is compare for a call that Redis did not answer.
func afterSilence(f facts) verdict {
	switch f.ledger {
	case silent:
		return byOnError
	case spent:
		return interrupted
	}
	return ledgerStands
}
