//go:build unix

package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
)

// guardScript keeps a list of groups, from lines such as "+ 123" and "- 123", and one of folders, from "> /a" and "< /a".
// Its input ends when this process does, however that comes about. It then kills the groups and, on Linux, whatever has
// inherited the mark in $1, and removes the folders. A dying program may make one more file, hence the second try.
const guardScript = `trap '' HUP INT TERM
nl='
'
groups=' ' folders=$nl
while read -r change item; do
	case $change$groups$folders in
	+*) groups="$groups$item " ;;
	-*" $item "*) groups="${groups%% $item *} ${groups#* $item }" ;;
	'>'*) folders=$folders$item$nl ;;
	'<'*"$nl$item$nl"*) folders=${folders%%"$nl$item$nl"*}$nl${folders#*"$nl$item$nl"} ;;
	esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
for file in $(grep -ls "$1=" /proc/[0-9]*/environ); do
	file=${file#/proc/}
	kill -s KILL "${file%/environ}"
done
printf %s "$folders" | while read -r folder; do
	[ -z "$folder" ] || rm -rf "$folder" || rm -rf "$folder"
done`

// guard is the input of the one process that outlives this one to stop what it started.
var guard = sync.OnceValue(func() io.Writer {
	cmd := exec.Command("/bin/sh", "-c", guardScript, "guard", markName)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin"}, ownGroup()
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return io.Discard // a system without a shell goes without a guard
	}
	return input
})

func startGuard() { guard() }

func tellGuard(change rune, item string) { fmt.Fprintf(guard(), "%c %s\n", change, item) }
