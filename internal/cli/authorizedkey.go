package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"gpubot/collectors/probe"
	"gpubot/internal/app"
	"gpubot/internal/config"
	"gpubot/internal/fleet"
)

func (c *cli) authorizedKey() *cobra.Command {
	return &cobra.Command{
		Use:   "authorized-key [PUBLIC-KEY-FILE]",
		Short: "Print an authorized_keys line that locks the bot's key to the probe",
		Long: `Print a line for ~/.ssh/authorized_keys on the GPU hosts, with a forced command that
lets the key run gpubot's probe and nothing else. With no file, the key is the
first that gpubot would offer to its first host.`,
		Example: "  gpubot authorized-key ~/.ssh/gpubot.pub | ssh rarity 'cat >> .ssh/authorized_keys'",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := c.publicKey(cmd, args)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(c.out, probe.ForcedCommand(), key, "gpubot")
			return err
		},
	}
}

func (c *cli) publicKey(cmd *cobra.Command, args []string) (string, error) {
	if len(args) == 1 {
		content, err := os.ReadFile(args[0])
		if err != nil {
			return "", err
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(content)
		if err != nil {
			return "", fmt.Errorf("%s holds no public key. Name the file that ends in .pub", args[0])
		}
		return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
	}
	cfg, err := c.read(config.LoadWithoutSecrets)
	if err != nil {
		return "", err
	}
	if len(cfg.Hosts) == 0 {
		return "", errors.New("there is no host to choose a key for. Name the public key's file, or a host with -H")
	}
	pool, err := app.NewPool(cfg.SSH)
	if err != nil {
		return "", fleet.ProblemOf(err)
	}
	defer pool.Close()
	keys, err := pool.PublicKeys(cmd.Context(), cfg.Hosts[0].Address)
	if err != nil {
		return "", fleet.ProblemOf(err)
	}
	return keys[0], nil
}
