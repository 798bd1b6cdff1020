// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Fetches what a system call's values lead to: strings, the paths of descriptors, the ends of sockets.
#pragma once

#include "file_path.bpf.h"
#include "sonde/bpf/call_types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct in6_addr {
  char unused;
};
struct sock_common {
  __u32 skc_daddr, skc_rcv_saddr;
  __u16 skc_dport, skc_num;
  unsigned short skc_family;
  struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct sock {
  struct sock_common __sk_common;
  __u16 sk_type, sk_protocol;
  struct socket* sk_socket;
};
struct socket {
  struct file* file;
  struct sock* sk;
};
struct sockaddr_un {
  char sun_path[108];
};
struct unix_address {
  int len;
  struct sockaddr_un name[1];
};
struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
};
struct file___socket {
  void* private_data;
};
struct mm_struct___command {
  unsigned long arg_start, arg_end, env_end;
};
#pragma clang attribute pop

enum { kDetailRoom = 3 * kLongestDetail };

struct CallSpace {
  struct CallPlan plan;
  struct DirectHeader header;
  struct CallRecord record;
  char details[kDetailRoom + sizeof(struct DetailHeader) + kLongestDetail];
};

struct DetailContext {
  struct CallSpace* space;
  struct Scratch* path;
};

static __always_inline void read_unix_ends(struct SocketFacts* facts, struct unix_sock* own) {
  struct unix_sock* peer = (struct unix_sock*)BPF_CORE_READ(own, peer);
  facts->peer_inode = BPF_CORE_READ((struct sock*)peer, sk_socket, file, f_inode, i_ino);
  struct unix_address* address = BPF_CORE_READ(own, addr);
  if (!address) address = BPF_CORE_READ(peer, addr);
  __u64 size = BPF_CORE_READ(address, len) - sizeof facts->family;
  asm volatile("" : "+r"(size));
  if (size > sizeof facts->name) return;
  const char* name = (char*)address + bpf_core_field_offset(address->name) + sizeof facts->family;
  if (bpf_probe_read_kernel(facts->name, size, name) == 0) facts->name_size = size;
}

// Returns the size, or 0 where the file is a socket's name in a folder and no socket.
static __always_inline __u64 read_socket(struct SocketFacts* facts, struct file* file, __u64 inode) {
  enum { kUnix = 1, kInternet = 2, kInternet6 = 10, kInternetBytes = 4 };
  struct socket* socket = BPF_CORE_READ((struct file___socket*)file, private_data);
  struct sock* own = BPF_CORE_READ(socket, sk);
  if (!own) return 0;
  const __u16 family = BPF_CORE_READ(own, __sk_common.skc_family);
  facts->inode = inode;
  facts->peer_inode = 0;
  facts->name_size = 0;
  facts->family = family;
  facts->type = BPF_CORE_READ(own, sk_type);
  facts->protocol = BPF_CORE_READ(own, sk_protocol);
  facts->port = BPF_CORE_READ(own, __sk_common.skc_num);
  facts->peer_port = BPF_CORE_READ(own, __sk_common.skc_dport);
  if (family == kInternet) {
    bpf_core_read(facts->address, kInternetBytes, &own->__sk_common.skc_rcv_saddr);
    bpf_core_read(facts->peer_address, kInternetBytes, &own->__sk_common.skc_daddr);
  } else if (family == kInternet6 && bpf_core_field_exists(own->__sk_common.skc_v6_daddr)) {
    bpf_core_read(facts->address, sizeof facts->address, &own->__sk_common.skc_v6_rcv_saddr);
    bpf_core_read(facts->peer_address, sizeof facts->address, &own->__sk_common.skc_v6_daddr);
  } else if (family == kUnix && bpf_core_type_exists(struct unix_sock)) {
    read_unix_ends(facts, (struct unix_sock*)own);
  }
  return sizeof *facts;
}

// Returns the size. A path that is too long keeps its end.
static __noinline __u64 read_file_name(struct DetailHeader* header, struct Scratch* path, __u32 fd) {
  struct file* file = file_of(bpf_get_current_task_btf(), fd);
  if (!file) return 0;
  struct inode* inode = FIELD(file, file, f_inode);
  const __u32 type = FIELD(inode, inode, i_mode) & kTypeMask;
  const __u64 number = FIELD(inode, inode, i_ino);
  if (type == kSocket && read_socket((struct SocketFacts*)(header + 1), file, number)) {
    header->kind = kDetailSocket;
    return sizeof(struct SocketFacts);
  }
  __u64 start = build_path(path, file, type, number);
  if (start < kPathEnd - kLongestDetail) {
    start = kPathEnd - kLongestDetail;
    __builtin_memcpy(path->bytes + kPathEnd - kLongestDetail, "...", 3);
  }
  __u64 size = kPathEnd - start;
  asm volatile("" : "+r"(start), "+r"(size));
  if (start > kPathEnd || size > kLongestDetail) return 0;
  bpf_probe_read_kernel(header + 1, size, path->bytes + start);
  return size;
}

// These two return the size, which is 0 where the memory cannot be read.
static __always_inline __u64 read_user_bytes(void* to, __u64 size, __u64 address) {
  if (size > kLongestDetail) size = kLongestDetail;
  asm volatile("" : "+r"(size));
  return size <= kLongestDetail && bpf_probe_read_user(to, size, (void*)address) == 0 ? size : 0;
}

static __always_inline __u64 read_user_string(void* to, __u64 address) {
  const long size = bpf_probe_read_user_str(to, kLongestDetail, (void*)address);
  return size > 0 ? size : 0;
}

// After an exec, the new program's stack has its arguments, and its path above the environment.
static __always_inline __u64 read_command(void* to, __u32 kind) {
  struct mm_struct___command* space = (void*)bpf_get_current_task_btf()->mm;
  if (kind == kDetailProgram) return read_user_string(to, space->env_end);
  return read_user_bytes(to, space->arg_end - space->arg_start, space->arg_start);
}

static __always_inline __u64 read_address(void* to, __u32 size, __u64 address) {
  enum { kLongestAddress = 128 };
  return read_user_bytes(to, size < kLongestAddress ? size : kLongestAddress, address);
}

// A msghdr starts with a pointer to the address, and its size.
static __noinline __u64 read_message_address(void* to, __u64 message, int is_32_bit) {
  __u32 words[3] = {0};
  bpf_probe_read_user(words, sizeof words, (void*)message);
  const __u64 address = is_32_bit ? words[0] : words[0] | (__u64)words[1] << 32;
  return address ? read_address(to, is_32_bit ? words[1] : words[2], address) : 0;
}

static __always_inline __u64 read_detail(struct DetailContext* context, struct DetailHeader* header, __u64 index) {
  enum { kTimeBytes = 16, kPairBytes = 8 };
  const struct CallRecord* record = &context->space->record;
  const __u64 value = record->values[index];
  const int has_failed = (__s64)record->values[kCallResult] < 0;
  const __u32 kind = header->kind;
  void* to = header + 1;
  if (record->flags & kCallLostArguments) return kind >= kDetailProgram ? read_command(to, kind) : 0;
  if (kind == kDetailFile) return read_file_name(header, context->path, value);
  if (kind == kDetailString || kind == kDetailProgram) return read_user_string(to, value);
  if (kind == kDetailTime) return read_user_bytes(to, kTimeBytes, value);
  if (kind == kDetailPair && !has_failed) return read_user_bytes(to, kPairBytes, value);
  if (kind == kDetailMessage && !has_failed) return read_message_address(to, value, record->id >= kCallNumbers);
  if (index >= kCallResult) return 0;
  __u32 size = record->values[index + 1];
  if (kind == kDetailPeer && !has_failed)
    bpf_probe_read_user(&size, sizeof size, (void*)record->values[index + 1]);
  else if (kind != kDetailAddress)
    return 0;
  return read_address(to, size, value);
}

static long add_detail(__u32 turn, struct DetailContext* context) {
  struct CallSpace* space = context->space;
  __u64 index = turn;
  __u64 used = *(volatile __u64*)&space->record.detail_bytes;
  asm volatile("" : "+r"(index), "+r"(used));
  if (index >= kCallValues || used > kDetailRoom) return 1;
  if (space->plan.details[index] == kNoDetail) return 0;
  struct DetailHeader* header = (struct DetailHeader*)(space->details + used);
  header->value = index;
  header->kind = space->plan.details[index];
  const __u64 size = read_detail(context, header, index);
  header->size = size;
  if (size > 0) space->record.detail_bytes += sizeof *header + size;
  return 0;
}

// `side` is 0 as a call starts and 1 as it returns.
static __noinline void add_details(struct CallSpace* space, __u32 side) {
  struct DetailContext context = {space, bpf_map_lookup_elem(&scratch, &side)};
  if (context.path) bpf_loop(space->plan.values_to_visit, add_detail, &context, 0);
}
