package format1

func min(a, b int) int { return 0 }
