require ["vnd.dovecot.filter"];

filter "check";
