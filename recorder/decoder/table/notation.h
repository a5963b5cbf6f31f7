// The short names in which the syscall table is written. A row is
//
//   {x86-64 number, i386 number, name, {parameters}, result}
//
// with one parameter for each register. A call that the two ABIs pass differently has two rows.
// ParameterType says what each parameter, and the number in its brackets, means.
#pragma once

#include <initializer_list>

#include "recorder/decoder/signature.h"

namespace reprise::table {

extern const std::initializer_list<Signature> file_calls, process_calls, network_calls, other_calls;

using namespace symbols;
using Result = ResultType;

// A parameter that takes an operand.
template <ParameterType Type>
constexpr Parameter with_operand(uint16_t operand) {
  return {Type, operand};
}

constexpr Parameter named(const Symbols& symbols) {
  return {.type = ParameterType::named, .symbols = &symbols};
}

inline constexpr int32_t none = no_number;

inline constexpr Parameter unused{ParameterType::unused};
inline constexpr Parameter num{ParameterType::integer};
inline constexpr Parameter size{ParameterType::size};
inline constexpr Parameter offset{ParameterType::offset};
inline constexpr Parameter offset64{ParameterType::offset64};
inline constexpr Parameter hex{ParameterType::hex};
inline constexpr Parameter ptr{ParameterType::pointer};
inline constexpr Parameter mode{ParameterType::mode};
inline constexpr Parameter sig{ParameterType::signal};
inline constexpr Parameter clone_flags{ParameterType::clone_flags};
inline constexpr Parameter fd{ParameterType::descriptor};
inline constexpr Parameter dir{ParameterType::directory};
inline constexpr Parameter path{ParameterType::path};
inline constexpr Parameter text{ParameterType::text};
inline constexpr Parameter text_list{ParameterType::text_list};
inline constexpr Parameter duration{ParameterType::duration};
inline constexpr Parameter duration64{ParameterType::duration64};
inline constexpr Parameter signal_set{ParameterType::signal_set};
inline constexpr Parameter signal_action{ParameterType::signal_action};
inline constexpr Parameter socket_arguments{ParameterType::socket_arguments};
inline constexpr Parameter text_out{ParameterType::text_out};
inline constexpr Parameter fd_pair{ParameterType::descriptor_pair};
inline constexpr Parameter wait_status{ParameterType::wait_status};
inline constexpr Parameter child_info{ParameterType::child_info};
inline constexpr Parameter message{ParameterType::message};
inline constexpr Parameter messages{ParameterType::messages};

inline constexpr auto creation_mode = with_operand<ParameterType::creation_mode>;
inline constexpr auto fcntl_argument = with_operand<ParameterType::fcntl_argument>;
inline constexpr auto socket_option = with_operand<ParameterType::socket_option>;
inline constexpr auto path_at = with_operand<ParameterType::path>;
inline constexpr auto bytes = with_operand<ParameterType::bytes>;
inline constexpr auto address = with_operand<ParameterType::address>;
inline constexpr auto open_how = with_operand<ParameterType::open_how>;
inline constexpr auto clone_args = with_operand<ParameterType::clone_args>;
inline constexpr auto words = with_operand<ParameterType::words>;
inline constexpr auto address_out = with_operand<ParameterType::address_out>;
inline constexpr auto data = with_operand<ParameterType::data>;
inline constexpr auto vectors = with_operand<ParameterType::vectors>;

}  // namespace reprise::table
