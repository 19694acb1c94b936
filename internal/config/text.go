package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
)

const maxFileMiB = 4

// readText reads a file as editors save it: UTF-8 or UTF-16, with or without a
// byte order mark, with any line ending. Its errors don't repeat the path.
func readText(path string) (string, error) {
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, maxFileMiB<<20+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", err
	}
	if len(data) > maxFileMiB<<20 {
		return "", fmt.Errorf("it is larger than %d MiB", maxFileMiB)
	}
	return decodeText(data), nil
}

func decodeText(data []byte) string {
	if len(data) >= 2 {
		little := bytes.HasPrefix(data, []byte{0xff, 0xfe}) || (data[0] != 0 && data[1] == 0)
		big := bytes.HasPrefix(data, []byte{0xfe, 0xff}) || (data[0] == 0 && data[1] != 0)
		if little || big {
			// The decoder replaces what it can't read, and never fails.
			data, _ = xunicode.UTF16(xunicode.Endianness(little), xunicode.IgnoreBOM).NewDecoder().Bytes(data)
		}
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(string(data), "\ufeff"))
}

// normalise turns no-break spaces and tabs between words, which come with pasted text,
// into spaces, and blanks out lines of only white space. It reports the characters
// that would make YAML read something other than what a person sees.
func normalise(text string, r *report) string {
	lines := strings.Split(strings.NewReplacer("\u00a0", " ", "\u202f", " ").Replace(text), "\n")
	for i, line := range lines {
		content := strings.TrimLeft(line, " \t")
		indent := line[:len(line)-len(content)]
		switch {
		case content == "":
			lines[i] = ""
		case content[0] == '#':
			lines[i] = strings.ReplaceAll(indent, "\t", " ") + strings.ToValidUTF8(content, "?")
		case strings.HasPrefix(line, "```"):
			r.addf(i+1, "this line is the code fence of a chat message or a README; delete it")
		case !utf8.ValidString(line):
			r.addf(i+1, "this line is not UTF-8; save the file as UTF-8")
		case strings.Contains(indent, "\t"):
			r.addf(i+1, "this line is indented with a tab, which YAML forbids; use spaces")
		default:
			if at := strings.IndexFunc(line, invisible); at >= 0 {
				c, _ := utf8.DecodeRuneInString(line[at:])
				r.addf(i+1, "column %d holds the invisible character %U; delete it", utf8.RuneCountInString(line[:at])+1, c)
			}
			// The YAML library drops a tab inside a value, and would join two words.
			lines[i] = strings.TrimRight(strings.ReplaceAll(line, "\t", " "), " ")
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func invisible(c rune) bool {
	const joiner, nonJoiner = '\u200d', '\u200c' // emoji and Persian need them
	return c != '\t' && c != joiner && c != nonJoiner && unicode.In(c, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
