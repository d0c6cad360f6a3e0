no_such_command
cd /no/such/folder
if then
