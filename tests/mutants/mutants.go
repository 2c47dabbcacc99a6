package main

// mutant is the source with one rule taken out: in one file, the text old gives way to its replacement.
type mutant struct {
	rule, file, old, replacement string
	// testPackage holds the test of a rule that the simulation does not cover.
	testPackage string
}

const durable, ledger, lua = "internal/durable/", "internal/ledger/", "internal/counter/lua/"

// The rules have the numbers that docs/architecture.md gives them.
var mutants = []mutant{
	{
		rule: "1: a charge is listed as pending", file: lua + "driver.lua",
		old: "list.add_charge(strings[listed], amount, stamp)",
	},
	{
		rule: "1: a call is owed before Redis's allow stands", file: durable + "decide.go",
		old: "s.owe(ctx, attempts)",
	},
	{
		rule: "1: a pending call that is overdue is resolved", file: durable + "sweep.go",
		old: "return p.Due < now", replacement: "return now < 0",
	},

	{
		rule: "2: the ledger's refusal stands", file: durable + "compare.go",
		old: "return overturned", replacement: "return redisStands",
	},
	{
		rule: "2: Redis's refusal stands", file: durable + "compare.go",
		old: "return doubted", replacement: "return ledgerStands",
	},
	{
		rule: "2: a refusal is a strike only if the ledger bears it out", file: durable + "confirm.go",
		old: "return a.MayStrike &&", replacement: "return false &&", testPackage: "./internal/limiter",
	},

	{
		rule: "3: a charge that the ledger turned away is undone", file: durable + "repair.go",
		old: "r.undoes = r.charged != nil",
	},
	{
		rule: "3: a call that a repeat shares is not undone", file: lua + "steps.lua",
		old: " or list.find('S' .. ref)",
	},
	{
		rule: "3: a revoked call cannot become owed", file: lua + "steps.lua",
		old: "list.mark('V' .. ref)",
	},
	{
		rule: "3: a void call cannot be committed", file: ledger + "store.go",
		old: "t.addVoid(e.Voids)",
	},

	{
		rule: "4: an owed charge is stored once", file: ledger + "store.go",
		old: " && !t.knows(e.chargeID(idOf(it)))",
	},
	{
		rule: "4: an owed charge counts only in its own window", file: durable + "pay.go",
		old:         "counter.Replay, r.At, it.Outcome.Stamp",
		replacement: "counter.Replay, s.now(), s.now()+it.Policy.Per",
	},
	{
		rule: "4: owed charges are stored before a new call", file: durable + "confirm.go",
		old: "a.Call.Owed || ",
	},
	{
		rule: "4: owed charges are stored before a refund or reset", file: lua + "sync.lua",
		old: "return 'owed'",
	},

	{
		rule: "5: a sync adds the pending charges", file: lua + "sync.lua",
		old: "then add_pending(key, rule, now, row, charge)", replacement: "then",
	},
	{
		rule: "5: a fence keeps committed charges on the list", file: lua + "steps.lua",
		old: "members = without_fenced(members)",
	},
	{
		rule: "5: a rewrite that was overtaken is dropped", file: lua + "sync.lua",
		old: "return list.has_any(list.spoilt_fence(row)) and 'spoilt' or 'late'",
	},
	{
		rule: "5: a sync that died is done again", file: durable + "sweep.go",
		old: "return f.Due >= now", replacement: "return now > 0",
	},

	{
		rule: "6: a row that Redis missed is marked stale", file: durable + "confirm.go",
		old: "t.Stale = true",
	},
	{
		rule: "6: Redis is refilled after a loss", file: durable + "refill.go",
		old: "if !has(wholeNote + epoch) {", replacement: "if epoch == wholeNote {",
	},
	{
		rule: "6: a refill waits for the calls that met the loss", file: durable + "refill.go",
		old: ", startsAt: s.due()",
	},
	{
		rule: "6: a new shape cannot decide alone until it is filled", file: durable + "owe.go",
		old: " || !shapes.areFilled(d.record.Receipt)",
	},
	{
		rule: "6: calls judged by an unfilled shape never become owed", file: durable + "refill.go",
		old: "r.policy.Series, r.policy.Shape)", replacement: "r.policy.Series, 0)",
	},
	{
		rule: "6: earlier shapes are drained before a new one is judged", file: durable + "confirm.go",
		old: " || s.hasUndrainedShape(&a.task.Call)",
	},
	{
		rule: "6: the ledger takes no call under an outdated shape", file: ledger + "transaction.go",
		old: "case it.Policy.Shape < t.latestShapes[it.Policy.Series]:", replacement: "case false:",
	},

	{
		rule: "7: a recount judges each charge by the cap of its time", file: ledger + "recount.go",
		old:         "call.Items = []counter.Item{it}",
		replacement: "it.Verb, it.Partial, it.Limit = counter.Force, false, p.Spec.Limit; call.Items = []counter.Item{it}",
	},
}
