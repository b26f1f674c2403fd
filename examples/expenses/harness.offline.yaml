# No model is needed. For the café, the script takes the total for the net, and mends that when
# it is told. It reads the taxi's receipt rightly, and misreads the hotel's every time.
models:
  provider: scripted
  rules:
    - contains: must add up
      reply:
        output: {merchant: Harbour Café, netCents: 1500, taxCents: 300, totalCents: 1800}
    - contains: Harbour Café
      reply:
        output: {merchant: Harbour Café, netCents: 1800, taxCents: 300, totalCents: 1800}
    - contains: City Cabs
      reply:
        output: {merchant: City Cabs, netCents: 2400, taxCents: 0, totalCents: 2400}
  replies:
    - output: {merchant: Station Hotel, netCents: 9000, taxCents: 1800, totalCents: 10800}
