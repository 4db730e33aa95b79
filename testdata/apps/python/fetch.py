"""Prints the bytes of a recipient's first mail, read with imaplib. Arguments: port, recipient."""

import imaplib
import sys

with imaplib.IMAP4("127.0.0.1", int(sys.argv[1])) as imap:
    imap.login(sys.argv[2], "anything")
    imap.select("INBOX")
    uids: list[bytes] = imap.uid("SEARCH", "UNSEEN")[1][0].split()
    assert len(uids) == 1, uids
    sys.stdout.buffer.write(imap.uid("FETCH", uids[0].decode(), "(BODY.PEEK[])")[1][0][1])
