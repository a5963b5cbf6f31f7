// Moves the same 1,000 bytes, the letters a to z over and over, with each kind of call.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum { size = 1000 };
static char sent[size], received[2 * size];
static const struct iovec given[] = {{sent, 100}, {NULL, 0}, {sent + 100, size - 100}};
// Out of order in memory, and with room to spare.
static const struct iovec room[] = {{received + 1990, 10}, {received, 1990}};

static int use_file(void) {
  const int file = open("file", O_RDWR | O_CREAT, 0600);
  return write(file, sent, size) == size && pread(file, received, sizeof received, 0) == size &&
         pwrite(file, sent, size, 0) == size && pwritev(file, given, 3, 0) == size &&
         preadv(file, room, 2, 0) == size && writev(file, given, 3) == size &&
         lseek(file, size, SEEK_SET) == size && readv(file, room, 2) == size &&
         lseek(file, size, SEEK_SET) == size && read(file, received, sizeof received) == size;
}

static int use_socket(void) {
  struct sockaddr_in self = {AF_INET, htons(4000), {htonl(INADDR_LOOPBACK)}}, peer;
  socklen_t peer_size = sizeof peer;
  struct msghdr out = {&self, sizeof self, (struct iovec*)given, 3};
  struct msghdr in = {&peer, sizeof peer, (struct iovec*)room, 2};
  struct mmsghdr outs[] = {{out}, {out}};
  outs[0].msg_hdr.msg_iovlen = 1;
  outs[1].msg_hdr.msg_iov += 1;
  outs[1].msg_hdr.msg_iovlen = 2;
  struct mmsghdr ins[] = {{in}, {in}};
  ins[1].msg_hdr.msg_iov = &(struct iovec){received + 500, size};
  ins[1].msg_hdr.msg_iovlen = 1;

  const int udp = socket(AF_INET, SOCK_DGRAM, 0);
  return bind(udp, &self, sizeof self) == 0 &&
         sendto(udp, sent, size, 0, &self, sizeof self) == size &&
         recvfrom(udp, received, sizeof received, 0, &peer, &peer_size) == size &&
         sendmsg(udp, &out, 0) == size && recvmsg(udp, &in, 0) == size &&
         sendmmsg(udp, outs, 2, 0) == 2 && recvmmsg(udp, ins, 2, 0, NULL) == 2;
}

int main(void) {
  for (int i = 0; i < size; ++i) sent[i] = 'a' + i % 26;
  return use_file() && use_socket() ? 0 : 1;
}
