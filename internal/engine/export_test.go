package engine

import "gpubot/internal/rules"

// What the tests need and no caller does.

var ErrBug = errBug

func (e *Engine) TickFirst(r rules.Ticker) { e.tickers = append([]rules.Ticker{r}, e.tickers...) }

func (e *Engine) Guard(kind string, guard rules.Voucher) { e.vouchers[kind] = guard }

func (e *Engine) RequestsRemembered() int { return len(e.seen.hashes) }
