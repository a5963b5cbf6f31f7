// Calls on sockets.

#include "recorder/decoder/table/notation.h"

namespace reprise::table {

const std::initializer_list<Signature> network_calls = {
    {41, 359, "socket", {named(address_families), named(socket_types), num}, Result::descriptor},
    {53, 360, "socketpair", {named(address_families), named(socket_types), num, fd_pair}},
    {49, 361, "bind", {fd, address(2), num}},
    {42, 362, "connect", {fd, address(2), num}},
    {50, 363, "listen", {fd, num}},
    {43, none, "accept", {fd, address_out(2), ptr}, Result::descriptor},
    {288, 364, "accept4", {fd, address_out(2), ptr, named(socket_flags)}, Result::descriptor},
    {48, 373, "shutdown", {fd, named(shutdown_modes)}},
    {51, 367, "getsockname", {fd, address_out(2), ptr}},
    {52, 368, "getpeername", {fd, address_out(2), ptr}},
    {55, 365, "getsockopt", {fd, named(socket_levels), socket_option(1), ptr, ptr}},
    {54, 366, "setsockopt", {fd, named(socket_levels), socket_option(1), bytes(4), num}},
    {44, 369, "sendto", {fd, data(2), size, named(message_flags), address(5), num}},
    {45, 371, "recvfrom", {fd, data(2), size, named(message_flags), address_out(5), ptr}},
    {46, 370, "sendmsg", {fd, message, named(message_flags)}},
    {47, 372, "recvmsg", {fd, message, named(message_flags)}},
    {307, 345, "sendmmsg", {fd, messages, num, named(message_flags)}},
    {299, 337, "recvmmsg", {fd, messages, num, named(message_flags), ptr}},
    {none, 417, "recvmmsg_time64", {fd, messages, num, named(message_flags), ptr}},

    // i386 also reaches the calls above through socketcall, and these two in no other way.
    {none, 102, "socketcall", {num, socket_arguments}},
    {none, none, "send", {fd, data(2), size, named(message_flags)}},
    {none, none, "recv", {fd, data(2), size, named(message_flags)}},
};

}  // namespace reprise::table
