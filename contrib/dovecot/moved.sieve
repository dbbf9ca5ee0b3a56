# Tells the daemon what a mail program did with a message. The daemon decides what that teaches.
require ["copy", "environment", "imap4flags", "imapsieve", "special-use", "variables",
         "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

if environment :matches "imap.cause" "*" { set "cause" "${1}"; }
if environment :matches "imap.changedflags" "*" { set "changed" "${1}"; }

# Reading a message changes a flag too, and is not worth a call.
if allof (environment :is "imap.cause" "FLAG",
          not string :comparator "i;ascii-casemap" :contains "${changed}" ["junk", "answered"]) {
    stop;
}

if environment :matches "imap.user" "*" { set "user" "${1}"; }

# Sieve has no loops, so each mark and flag takes a line.
if environment :matches "imap.mailbox" "?*" {
    set "folder" "${0}";
    if specialuse_exists "${folder}" "\\Junk" { set "folder_marks" "\\Junk"; }
    if specialuse_exists "${folder}" "\\Trash" { set "folder_marks" "\\Trash"; }
    if specialuse_exists "${folder}" "\\Sent" { set "folder_marks" "\\Sent"; }
    if specialuse_exists "${folder}" "\\Drafts" { set "folder_marks" "\\Drafts"; }
}
if environment :matches "vnd.dovecot.mailbox-from" "?*" {
    set "source" "${0}";
    if specialuse_exists "${source}" "\\Junk" { set "source_marks" "\\Junk"; }
    if specialuse_exists "${source}" "\\Trash" { set "source_marks" "\\Trash"; }
    if specialuse_exists "${source}" "\\Sent" { set "source_marks" "\\Sent"; }
}
if hasflag "\\Seen" { addflag "flags" "\\Seen"; }
if hasflag "\\Answered" { addflag "flags" "\\Answered"; }
if hasflag "\\Flagged" { addflag "flags" "\\Flagged"; }
if hasflag "\\Deleted" { addflag "flags" "\\Deleted"; }
if hasflag "\\Draft" { addflag "flags" "\\Draft"; }
if hasflag "Junk" { addflag "flags" "Junk"; }
if hasflag "$Junk" { addflag "flags" "$Junk"; }
if hasflag "$NotJunk" { addflag "flags" "$NotJunk"; }

pipe :copy :try "moved" ["user=${user}", "cause=${cause}", "flags=${flags}", "changed=${changed}",
                         "folder=${folder}", "folder_marks=${folder_marks}",
                         "source=${source}", "source_marks=${source_marks}"];
