local n = 7
print(n * 6, n / 2, n // 2, n % 4, n ^ 2, -n, n & 3, n << 4, n < 8, 1e15 + n)
