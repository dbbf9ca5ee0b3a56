# Learns from a message that its reader has copied or moved to another folder.
require ["copy", "environment", "imapsieve", "special-use", "variables",
         "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

if environment :matches "imap.user" "*" { set "user" "${1}"; }
if environment :matches "vnd.dovecot.mailbox-from" "*" { set "from" "${1}"; }
if environment :matches "vnd.dovecot.mailbox-to" "*" { set "to" "${1}"; }

# Deleting is no label. Mail programs make their own folders for it, and for junk.
if anyof (specialuse_exists "${to}" "\\Trash",
          string :matches "${to}" ["*Trash", "*Deleted*", "*已删除*", "*已刪除*", "*垃圾桶"]) {
    stop;
} elsif anyof (specialuse_exists "${to}" "\\Junk",
               string :matches "${to}" ["Junk*", "*.Junk", "Spam", "*.Spam", "垃圾邮件", "垃圾郵件"]) {
    pipe :copy "teach" ["spam", "${user}"];
} elsif anyof (specialuse_exists "${from}" "\\Junk",
               string :matches "${from}" ["Junk*", "*.Junk", "Spam", "*.Spam", "垃圾邮件", "垃圾郵件"]) {
    pipe :copy "teach" ["ham", "${user}"];
} elsif string :is "${from}" "INBOX" {
    pipe :copy "teach" ["kept", "${user}"];
}
