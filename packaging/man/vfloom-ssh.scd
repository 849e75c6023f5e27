# EXIT STATUS

The status is that of the command or the login, or 255 if the connection was
lost. It is 1 if the guest is not running, its host does not answer or the output
could not be written, and 2 if the command line or the description is wrong.
