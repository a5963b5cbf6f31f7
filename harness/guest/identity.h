// Who a command runs as.
#pragma once

#include <string>

namespace reprise::guest {

// Keeps only the capabilities that Docker gives a container.
void drop_privileges();

// `user` is NAME or UID, with an optional :GROUP or :GID, looked up in the image's /etc/passwd and
// /etc/group. Returns the user's home folder. Throws InputError.
std::string become_user(const std::string& user);

}  // namespace reprise::guest
