package azure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gpubot/internal/text"

	"gpubot/internal/fleet"
)

const (
	retailURL = "https://prices.azure.com/api/retail/prices"
	// A price is looked up again after priceLife, and nothing is asked for
	// priceRest after a failure. One poll spends at most priceBudget on prices.
	priceLife   = 24 * time.Hour
	priceRest   = 15 * time.Minute
	priceBudget = 5 * time.Second
)

// priceList caches Azure's retail prices. A price that can't be had stays as it
// was, and fails nothing.
type priceList struct {
	// url is empty when prices aren't looked up.
	url, currency string
	quotes        map[offer]quote
	failed        time.Time
}

// offer is a size in a region.
type offer struct{ region, size string }

type quote struct {
	at    time.Time
	rates []rate
}

// rate is one row of the price list.
type rate struct {
	RetailPrice                         float64
	ProductName, SKUName, UnitOfMeasure string
	CurrencyCode                        string
}

func newPriceList(o Options) *priceList {
	p := &priceList{url: o.PricesURL, currency: o.Currency, quotes: map[offer]quote{}}
	if o.NoRetail {
		p.url = ""
	} else if p.url == "" && o.Endpoint == "" {
		p.url = retailURL
	}
	return p
}

// literal is what may go between quotes in a filter.
var literal = text.NewPattern(`^[\w-]+$`)

// add prices the VMs that have no price from the config.
func (p *priceList) add(ctx context.Context, machines []*machine) {
	ctx, cancel := context.WithTimeout(ctx, priceBudget)
	defer cancel()
	var progress bool
	for _, m := range machines {
		o := offer{strings.ToLower(m.Location), m.vm.Size}
		if p.url == "" || m.vm.Hourly.Known || !literal.MatchString(o.region) || !literal.MatchString(o.size) {
			continue
		}
		if ctx.Err() == nil && time.Since(p.quotes[o].at) > priceLife && time.Since(p.failed) > priceRest {
			// Running out of time after some answers only leaves the rest to the next poll.
			if rates, err := p.fetch(ctx, o); err == nil {
				p.quotes[o], progress = quote{time.Now(), rates}, true
			} else if ctx.Err() == nil || !progress {
				p.failed = time.Now()
			}
		}
		m.vm.Hourly = p.choose(p.quotes[o].rates, m)
	}
}

// choose finds the pay-as-you-go rate for a VM's system and priority. Rows that
// disagree leave it unknown.
func (p *priceList) choose(rates []rate, m *machine) (hourly fleet.Maybe[float64]) {
	windows := strings.EqualFold(m.Properties.StorageProfile.OSDisk.OSType, "Windows")
	spot, low := strings.EqualFold(m.Properties.Priority, "spot"), strings.EqualFold(m.Properties.Priority, "low")
	for _, r := range rates {
		isHourly := r.RetailPrice > 0 && r.UnitOfMeasure == "1 Hour" && r.CurrencyCode == p.currency
		isVM := !strings.Contains(strings.ReplaceAll(r.ProductName, " ", ""), "CloudServices")
		sameSystem := strings.Contains(r.ProductName, " Win") == windows
		samePriority := strings.HasSuffix(r.SKUName, " Spot") == spot && strings.HasSuffix(r.SKUName, " Low Priority") == low
		if !isHourly || !isVM || !sameSystem || !samePriority {
			continue
		}
		if hourly.Known && hourly.Value != r.RetailPrice {
			return fleet.Maybe[float64]{}
		}
		hourly = fleet.Some(r.RetailPrice)
	}
	return hourly
}

type ratePage struct {
	Items        []rate
	NextPageLink string
}

func (p *priceList) fetch(ctx context.Context, o offer) ([]rate, error) {
	server, err := url.Parse(p.url)
	if err != nil {
		return nil, err
	}
	link := p.url + "?" + strings.ReplaceAll(url.Values{
		"currencyCode": {"'" + p.currency + "'"},
		"$filter": {fmt.Sprintf("serviceName eq 'Virtual Machines' and priceType eq 'Consumption' and armRegionName eq '%s' and armSkuName eq '%s'",
			o.region, o.size)},
	}.Encode(), "+", "%20")
	var rates []rate
	for link != "" {
		if !sameServer(link, server) {
			return nil, errors.New("the price list continues on another server")
		}
		page, err := p.page(ctx, link)
		if err != nil {
			return nil, err
		}
		rates, link = append(rates, page.Items...), strings.ReplaceAll(page.NextPageLink, " ", "%20")
	}
	return rates, nil
}

func (p *priceList) page(ctx context.Context, link string) (page ratePage, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return page, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return page, errors.New(response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 8<<20)).Decode(&page)
	return page, err
}
