#include "engine/cli/cli.h"

int main(int argc, char **argv) {
    return tsw_cli_main(argc, argv, NULL);
}
