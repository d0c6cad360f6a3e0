FROM rust:1.95-bookworm

# The agents' programs need a later Node than Debian's.
COPY --from=node:24-bookworm-slim /usr/local/bin /usr/local/bin
COPY --from=node:24-bookworm-slim /usr/local/lib/node_modules /usr/local/lib/node_modules

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bison bubblewrap clang cmake flex gdb libclang-rt-dev meson ninja-build sudo valgrind \
    && rm -rf /var/lib/apt/lists/* \
    && rustup component add clippy rustfmt \
    && useradd --create-home --shell /bin/bash ferry \
    && echo 'ferry ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ferry

USER ferry
# Every sandbox can read /usr, so cargo's home, which may hold a token, moves out of it.
ENV CARGO_HOME=/home/ferry/.cargo \
    NPM_CONFIG_PREFIX=/home/ferry/.local \
    PATH=/home/ferry/.cargo/bin:/home/ferry/.local/bin:$PATH
RUN mkdir /home/ferry/projects
