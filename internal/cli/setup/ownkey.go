package setup

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"

	"gpubot/collectors/remote"
)

// ensureKey offers to make an SSH key for an account that has none, as a new
// service account or a container's volume does not.
func (w *wizard) ensureKey(ctx context.Context, pool *remote.Pool, addresses []string) error {
	path := filepath.Join(home(), ".ssh", "id_ed25519")
	i := slices.IndexFunc(addresses, func(address string) bool { return address != "localhost" })
	if i < 0 || w.SSHKey != "" || exists(path) || exists(path+".pub") {
		return nil
	}
	if _, err := pool.PublicKeys(ctx, addresses[i]); err == nil {
		return nil
	}
	if !w.MakeKey && !w.confirm(ctx, "This account has no SSH key that gpubot can use. Make "+path+"?", "yes") {
		return ctx.Err()
	}
	if err := makeKey(path); err != nil {
		return fmt.Errorf("can't make the key %s: %w", path, err)
	}
	w.sayf("Made %s", path)
	w.showKey(ctx, pool, addresses[i])
	w.ask(ctx, "Press Enter when it is there", "")
	return ctx.Err()
}

func makeKey(path string) error {
	key, file, err := remote.NewKey("gpubot")
	if err != nil {
		return err
	}
	return cmp.Or(replaceFile(path, string(file)), replaceFile(path+".pub", string(ssh.MarshalAuthorizedKey(key.PublicKey()))))
}

// showKey prints the line that lets the bot in.
func (w *wizard) showKey(ctx context.Context, pool *remote.Pool, address string) {
	if keys, err := pool.PublicKeys(ctx, address); err == nil {
		w.sayf("On each host, add this line to ~/.ssh/authorized_keys of the account that gpubot logs in to.")
		w.paste(keys[0] + " gpubot")
		w.sayf("Later, gpubot authorized-key prints a longer line that locks the key to the probe.")
	}
}
