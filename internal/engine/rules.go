package engine

import (
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/admin"
	"gpubot/internal/rules/alert"
	"gpubot/internal/rules/answer"
	"gpubot/internal/rules/ask"
	"gpubot/internal/rules/auth"
	"gpubot/internal/rules/iam"
	"gpubot/internal/rules/line"
	"gpubot/internal/rules/nudge"
	"gpubot/internal/rules/run"
	"gpubot/internal/rules/vmcost"
	"gpubot/internal/rules/watch"
)

// Rules are all the rules. To add one, give it a field and a place in newRules.
type Rules struct {
	Line    *line.Line
	Answers *answer.Answers
	Asks    *ask.Asks
	Admin   *admin.Admin
	Watches *watch.Watches
	IAM     *iam.IAM
	VMCost  *vmcost.VMCost
	Auth    *auth.Auth
	Runs    *run.Runs

	// Cancellers are the rules that do things until they are told to stop.
	Cancellers []rules.Canceller
	observers  []rules.Observer
	tickers    []rules.Ticker
	markers    []rules.Marker
	forgetters []rules.Forgetter
	vouchers   map[string]rules.Voucher
}

func newRules(set *record.Set) Rules {
	r := Rules{Line: line.New(set), Admin: admin.New(set), Watches: watch.New(set), IAM: iam.New(set)}
	r.Answers = answer.New(set, r.Line)
	r.Asks = ask.New(set, r.Line, r.Answers)
	r.VMCost = vmcost.New(set, r.Admin)
	r.Auth, r.Runs = auth.New(set), run.New(set, r.Line)
	// The line comes before asks, which look at whom it has just made an offer to.
	r.register(r.IAM, r.Admin, r.Line, r.Answers, r.Asks, r.Watches, r.VMCost, r.Auth, r.Runs,
		nudge.New(set, r.Line, r.Answers, r.Admin, r.Asks.Asked), alert.New(set))
	return r
}

// register files each rule under the interfaces that it implements, in order.
func (r *Rules) register(all ...any) {
	r.Cancellers, r.observers, r.tickers = only[rules.Canceller](all), only[rules.Observer](all), only[rules.Ticker](all)
	r.markers, r.forgetters = only[rules.Marker](all), only[rules.Forgetter](all)
	r.vouchers = map[string]rules.Voucher{}
	for _, v := range only[rules.Voucher](all) {
		for _, kind := range v.Kinds() {
			r.vouchers[kind] = v
		}
	}
}

func only[T any](rules []any) []T {
	var found []T
	for _, r := range rules {
		if t, ok := r.(T); ok {
			found = append(found, t)
		}
	}
	return found
}
