package bot

import (
	"strings"

	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

func (c *call) iam() message.Message {
	if len(c.args) == 1 {
		return c.Engine.IAM.Claim(c.tx, c.request.From.Address, c.args[0].name())
	}
	if logins := c.tx.People.Logins(c.person); len(logins) > 0 && len(c.args) == 0 {
		return message.Newf("I know you as `%s`. To add a login, say `/gpus iam LOGIN`.", strings.Join(logins, ", "))
	}
	return message.Newf("Which Unix login is yours? Say `/gpus iam LOGIN`, with the name that `whoami` prints on a GPU host.")
}

func (c *call) quiet() message.Message {
	directory := c.tx.People
	switch {
	case len(c.args) == 0:
	case c.args.is(0, "default", "reset"):
		directory.SetQuietHours(c.person, nil)
	default:
		hours, err := config.ParseQuietHours(c.args.String())
		if err != nil {
			return refuse(err)
		}
		directory.SetQuietHours(c.person, &people.Hours{From: hours.From, To: hours.To})
	}
	hours := directory.QuietHours(c.person)
	if hours.From == hours.To {
		return message.Newf("You have no quiet hours. `/gpus quiet 22:00-08:00` sets some.")
	}
	return message.Newf("Your quiet hours are %s (%s). I send no nudges or requests then, only what you asked for. `/gpus quiet off` turns them off.",
		hours, c.localNow().Format("MST"))
}

func (c *call) web() message.Message   { return c.granting(c.Engine.Auth.SignIn) }
func (c *call) token() message.Message { return c.granting(c.Engine.Auth.Token) }

func (c *call) granting(grant func(*rules.Tx, *people.Person, message.Address) message.Message) message.Message {
	if c.Offline {
		return message.Newf("There's no page or API here. `gpubot serve` has both.")
	}
	return grant(c.tx, c.person, c.request.From.Address)
}
