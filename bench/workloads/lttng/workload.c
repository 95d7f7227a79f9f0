/* Fires the number of random events given as its argument. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "tracepoints.h"

int main(int argc, char **argv)
{
	static const char *paths[] = {"/", "/index.html", "/api/v1/users/1042/profile", "/static/css/site.min.css"};
	uint32_t words[8];

	if (argc != 2)
		return 2;
	srandom(getpid());
	for (long left = atol(argv[1]); left > 0; left--) {
		switch (random() % 3) {
		case 0:
			tracepoint(bench, request, left, paths[random() % 4], 0x7f0000000000 + random());
			break;
		case 1:
			tracepoint(bench, sample, random() / 1e4, random() / (float)RAND_MAX, random() % 4);
			break;
		default:
			for (int index = 0; index < 8; index++)
				words[index] = random() >> random() % 31;
			tracepoint(bench, block, words, random() % 9, "abcdefgh");
		}
	}
	return 0;
}
